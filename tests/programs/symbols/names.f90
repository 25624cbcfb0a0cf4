module ocean
  implicit none
  real(8), volatile :: depth = 2
contains
  subroutine advect(steps)
    integer, intent(in) :: steps
    integer :: i
    do i = 1, steps
      depth = sqrt(depth + 1)
    end do
    !$omp parallel do num_threads(1)
    do i = 1, steps
      depth = sqrt(depth + 2)
    end do
    call limit
  contains
    subroutine limit
      integer :: j
      do j = 1, steps
        depth = sqrt(depth + 3)
      end do
    end subroutine
  end subroutine
end module

program model
  use ocean
  implicit none
  real :: seconds = 0
  integer :: i
  do while (seconds < 0.3)
    call advect(20000)
    do i = 1, 20000
      depth = sqrt(depth + 4)
    end do
    call cpu_time(seconds)
  end do
end program
