! The planet: a channel that wraps round in longitude and has a wall at each pole.
! Every horizontal field carries one ring of halo cells, so that stencils need no special cases.
module grid
  use, intrinsic :: iso_fortran_env, only: wp => real64
  implicit none

  integer, parameter :: nlon = 192, nlat = 96
  integer, parameter :: nlev = 16   ! of the atmosphere, from the top down
  integer, parameter :: nlayer = 4  ! of the ocean, from the surface down
  real(wp), parameter :: pi = acos(-1.0_wp)
  real(wp), parameter :: step_seconds = 86400.0_wp

contains

  pure real(wp) function longitude(i)
    integer, intent(in) :: i
    longitude = 2 * pi * (i - 0.5_wp) / nlon
  end function

  pure real(wp) function latitude(j)
    integer, intent(in) :: j
    latitude = pi * ((j - 0.5_wp) / nlat - 0.5_wp)
  end function

  subroutine fill_halo(field)
    real(wp), intent(inout) :: field(0:nlon + 1, 0:nlat + 1)
    field(0, 1:nlat) = field(nlon, 1:nlat)
    field(nlon + 1, 1:nlat) = field(1, 1:nlat)
    field(:, 0) = field(:, 1)
    field(:, nlat + 1) = field(:, nlat)
  end subroutine

  ! The mean over the sphere, on which cells shrink towards the poles.
  real(wp) function global_mean(field)
    real(wp), intent(in) :: field(0:nlon + 1, 0:nlat + 1)
    real(wp) :: area(nlat)
    integer :: j
    area = [(cos(latitude(j)), j=1, nlat)]
    global_mean = dot_product(area, sum(field(1:nlon, 1:nlat), dim=1)) / (nlon * sum(area))
  end function

end module
