! Each procedure is called in one region alone, which its name gives.
module kernels
    implicit none
    integer(8), parameter :: steps = 20000000
contains
    subroutine in_step()
        real(8), volatile :: total
        integer(8) :: i
        total = 1
        do i = 1, steps
            total = total + 1
        end do
    end subroutine

    subroutine in_team()
        real(8), volatile :: total
        integer(8) :: i
        total = 2
        do i = 1, steps
            total = total + 2
        end do
    end subroutine

    subroutine while_paused()
        real(8), volatile :: total
        integer(8) :: i
        total = 3
        do i = 1, steps
            total = total + 3
        end do
    end subroutine
end module

program model
    use, intrinsic :: iso_c_binding
    use clocktick
    use kernels
    implicit none
    interface
        subroutine call_library(count) bind(c)
            import
            integer(c_long), value :: count
        end subroutine
    end interface
    character(len=32) :: padded = "step"

    !$omp parallel num_threads(3)
    call clocktick_begin("team")
    call in_team()
    call clocktick_end("team")
    !$omp end parallel
    call clocktick_begin(padded)
    call in_step()
    call call_library(steps)
    call clocktick_end("step")
    call clocktick_pause()
    call while_paused()
    call clocktick_resume()
end program
