! Carries heat round the atmosphere on a prescribed wind. Stencils that the compiler vectorises.
module dynamics
  use grid
  implicit none
  private
  public :: start_winds, transport

  integer, parameter :: substeps = 100  ! even, since they are taken in pairs
  ! Per substep, in cells. The scheme is stable while u**2 + v**2 <= 2 * mixing <= 1/2.
  real(wp), parameter :: jet_speed = 0.25_wp, wave_speed = 0.1_wp, mixing = 0.05_wp
  integer, parameter :: wave_number = 5

  real(wp) :: u(nlon, nlat), v(nlon, nlat)

contains

  ! A jet in each hemisphere, with a planetary wave on it.
  subroutine start_winds()
    integer :: i, j
    do j = 1, nlat
      do i = 1, nlon
        u(i, j) = jet_speed * sin(2 * latitude(j))**2
        v(i, j) = wave_speed * cos(latitude(j)) * sin(wave_number * longitude(i))
      end do
    end do
  end subroutine

  subroutine transport(air)
    real(wp), intent(inout) :: air(0:nlon + 1, 0:nlat + 1, nlev)
    real(wp) :: halfway(0:nlon + 1, 0:nlat + 1)
    integer :: k, pair
    !$omp parallel do private(halfway)
    do k = 1, nlev
      do pair = 1, substeps / 2
        call advect(air(:, :, k), halfway)
        call advect(halfway, air(:, :, k))
      end do
    end do
  end subroutine

  ! One substep of centred advection and diffusion on one level.
  subroutine advect(old, new)
    real(wp), intent(in) :: old(0:nlon + 1, 0:nlat + 1)
    real(wp), intent(out) :: new(0:nlon + 1, 0:nlat + 1)
    real(wp) :: carried, mixed
    integer :: i, j
    do j = 1, nlat
      do i = 1, nlon
        carried = u(i, j) * (old(i + 1, j) - old(i - 1, j)) + v(i, j) * (old(i, j + 1) - old(i, j - 1))
        mixed = old(i + 1, j) + old(i - 1, j) + old(i, j + 1) + old(i, j - 1) - 4 * old(i, j)
        new(i, j) = old(i, j) - 0.5_wp * carried + mixing * mixed
      end do
    end do
    call fill_halo(new)
  end subroutine

end module
