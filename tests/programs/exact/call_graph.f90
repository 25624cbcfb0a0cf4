! A solver that costs differently under two callers, which are reached through a type and through an argument.
module schemes
  implicit none
  type :: scheme
  contains
    procedure, nopass :: apply => radiate
  end type
contains
  subroutine solve(field, sweeps)
    real(8), intent(inout) :: field(100)
    integer, intent(in) :: sweeps
    integer :: sweep, i
    do sweep = 1, sweeps
      do i = 2, 100
        field(i) = 0.5d0 * (field(i) + field(i - 1))
      end do
    end do
  end subroutine

  subroutine radiate(field)
    real(8), intent(inout) :: field(100)
    call solve(field, 9)
    field(1) = exp(-field(100))
  end subroutine

  subroutine diffuse(field)
    real(8), intent(inout) :: field(100)
    call solve(field, 1)
  end subroutine

  subroutine advance(physics, dynamics, field)
    class(scheme), intent(in) :: physics
    procedure(diffuse) :: dynamics
    real(8), intent(inout) :: field(100)
    integer :: substep
    call physics%apply(field)
    do substep = 1, 3
      call dynamics(field)
    end do
  end subroutine
end module

program model
  use schemes
  implicit none
  type(scheme) :: physics
  real(8) :: field(100) = 1
  integer :: step
  do step = 1, 5000
    call advance(physics, diffuse, field)
  end do
  print *, sum(field) > 0
end program
