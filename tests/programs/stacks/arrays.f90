! arrays STEPS: two callers at one depth, wind and heat, call a routine with a fixed local array of WORDS numbers and
! one with an automatic array. wind does three quarters of the work. Prints the steps' elapsed and CPU seconds.
! Build it with -cpp -DWORDS=N -fopenmp -fstack-arrays -fno-inline.
module transforms
  implicit none
  integer, parameter :: words = WORDS, turns = 2**20 / words
contains
  subroutine smooth(rows, total)
    real(8), intent(in) :: rows(:)
    real(8), intent(inout) :: total
    total = total + sum(1 / (1 + rows)) + sum(exp(-rows(::8)))
  end subroutine

  subroutine fixed(total)
    real(8), intent(inout) :: total
    real(8) :: rows(words)
    rows = cos(total)**2
    call smooth(rows, total)
  end subroutine

  subroutine automatic(n, total)
    integer, intent(in) :: n
    real(8), intent(inout) :: total
    real(8) :: rows(n)
    rows = sin(total)**2
    call smooth(rows, total)
  end subroutine

  subroutine wind(total)
    real(8), intent(inout) :: total
    integer :: k
    do k = 1, 3 * turns
      call fixed(total)
      call automatic(words, total)
    end do
    total = total / 2
  end subroutine

  subroutine heat(total)
    real(8), intent(inout) :: total
    integer :: k
    do k = 1, turns
      call fixed(total)
      call automatic(words, total)
    end do
    total = total / 3
  end subroutine
end module

program arrays
  use transforms
  implicit none
  character(20) :: argument
  integer :: step, steps
  integer(8) :: ticks(2), rate
  real(8) :: total = 0, seconds(2)
  call get_command_argument(1, argument)
  read (argument, *) steps
  call system_clock(ticks(1), rate)
  call cpu_time(seconds(1))
  do step = 1, steps
    !$omp parallel reduction(+:total)
    call wind(total)
    call heat(total)
    !$omp end parallel
  end do
  call cpu_time(seconds(2))
  call system_clock(ticks(2))
  print *, real(ticks(2) - ticks(1), 8) / rate, seconds(2) - seconds(1), total
end program
