! A routine whose work is all in an OpenMP region.
module ocean
  implicit none
contains
  subroutine settle(depth)
    double precision, intent(inout) :: depth(64)
    integer :: i, step
    !$omp parallel do
    do i = 1, 64
      do step = 1, 200000
        depth(i) = sqrt(depth(i) + step)
      end do
    end do
  end subroutine
end module

program main
  use ocean
  double precision :: depth(64) = 1
  call settle(depth)
  print *, depth(1)
end program
