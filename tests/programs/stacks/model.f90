! Routines with large local arrays, one of them sized at run time, under a time-step loop.
module physics
  implicit none
contains
  subroutine smooth(field, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: field(n)
    real(8) :: scratch(n)
    scratch = sqrt(abs(field) + 1)
    field = (scratch + cshift(scratch, 1)) / 2
  end subroutine

  subroutine convect(total)
    real(8), intent(inout) :: total
    real(8) :: column(20000)
    column = sin(total)
    call smooth(column, size(column))
    total = total + sum(sqrt(column))
  end subroutine

  subroutine advance(total)
    real(8), intent(inout) :: total
    real(8) :: tendency(30000)
    tendency = cos(total)
    call convect(total)
    call smooth(tendency, size(tendency))
    total = total + sum(tendency)
  end subroutine
end module

program model
  use physics
  implicit none
  real(8) :: total = 0, seconds = 0
  do while (seconds < 0.5)
    call advance(total)
    call cpu_time(seconds)
  end do
  print *, total
end program
