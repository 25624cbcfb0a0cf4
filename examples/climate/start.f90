! How a run begins: its length, and the planet's first temperatures.
module start
  use, intrinsic :: iso_fortran_env, only: error_unit
  use grid
  implicit none
  private
  public :: start_temperatures, steps_asked_for

  integer, parameter :: default_steps = 36

contains

  integer function steps_asked_for() result(count)
    character(32) :: argument
    integer :: status
    count = default_steps
    if (command_argument_count() == 0) return
    call get_command_argument(1, argument)
    read (argument, '(i32)', iostat=status) count
    if (status /= 0 .or. count < 1 .or. command_argument_count() > 1) then
      write (error_unit, '(a)') 'usage: climate [STEPS], where STEPS is a whole number from 1'
      stop 2, quiet=.true.
    end if
  end function

  ! Warm at the equator, with a warmer pool on one side, and colder with height and with depth.
  subroutine start_temperatures(air, sea)
    real(wp), allocatable, intent(out) :: air(:, :, :), sea(:, :, :)
    real(wp), parameter :: pole = 265, equator_excess = 32, pool_excess = 4, per_level = 4, per_layer = 3
    real(wp) :: surface
    integer :: i, j, k
    allocate (air(0:nlon + 1, 0:nlat + 1, nlev), sea(0:nlon + 1, 0:nlat + 1, nlayer))
    do j = 0, nlat + 1
      do i = 0, nlon + 1
        surface = pole + (equator_excess + pool_excess * sin(longitude(i))) * cos(latitude(j))**2
        air(i, j, :) = [(surface - per_level * (nlev + 1 - k), k=1, nlev)]
        sea(i, j, :) = [(surface - per_layer * (k - 1), k=1, nlayer)]
      end do
    end do
  end subroutine

end module
