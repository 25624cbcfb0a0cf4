! Prints the nanoseconds of CPU time that each of so many markers takes.
program markers
    use clocktick
    implicit none
    character(len=32) :: argument
    integer :: count, i
    real(8) :: start, finish
    call get_command_argument(1, argument)
    read (argument, *) count
    call clocktick_begin("time_step")
    call cpu_time(start)
    do i = 1, count, 2
        call clocktick_begin("shortwave_radiation")
        call clocktick_end("shortwave_radiation")
    end do
    call cpu_time(finish)
    print *, (finish - start) * 1d9 / count
    call clocktick_end("time_step")
end program
