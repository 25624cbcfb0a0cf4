! Each procedure divides its own number of times.
module sea
  implicit none
  real(8), volatile :: depth = 3
  interface
    module subroutine mix
    end subroutine
  end interface
contains
  subroutine prepare
    integer :: i
    depth = 2
  entry advance
    do i = 1, 50
      depth = 7 / depth
    end do
  end subroutine
end module

submodule (sea) inside
contains
  module subroutine mix
    integer :: i
    do i = 1, 200
      depth = 7 / depth
    end do
    call stir
    !$omp task
    do i = 1, 400
      depth = 7 / depth
    end do
    !$omp end task
  end subroutine

  subroutine stir
    integer :: i
    do i = 1, 300
      depth = 7 / depth
    end do
  end subroutine
end submodule

program model
  use sea
  call prepare
  call advance
  call mix
end program
