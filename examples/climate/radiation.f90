! Sunlight warms the sea, and infrared passes up and down each column of air in a few bands.
! Scalar code: every level depends on the one before, and needs an exponential and a division.
module radiation
  use grid
  implicit none
  private
  public :: radiate

  integer, parameter :: nband = 4
  real(wp), parameter :: band_share(nband) = [0.2_wp, 0.3_wp, 0.3_wp, 0.2_wp]
  real(wp), parameter :: band_depth(nband) = [0.1_wp, 0.7_wp, 1.8_wp, 4.0_wp]  ! optical, of the whole column
  real(wp), parameter :: reference_temperature = 260.0_wp                      ! K, at which those depths hold
  real(wp), parameter :: stefan_boltzmann = 5.670374e-8_wp                     ! W/m2/K4
  real(wp), parameter :: equator_sunlight = 305.0_wp                           ! W/m2 absorbed
  real(wp), parameter :: level_capacity = 1.0e7_wp / nlev, sea_capacity = 4.0e7_wp  ! J/m2/K

contains

  subroutine radiate(air, sea)
    real(wp), intent(inout) :: air(0:nlon + 1, 0:nlat + 1, nlev), sea(0:nlon + 1, 0:nlat + 1)
    real(wp) :: column(nlev), heating(nlev), sea_heating, sunlight
    integer :: i, j, k
    !$omp parallel do private(column, heating, sea_heating, sunlight)
    do j = 1, nlat
      sunlight = equator_sunlight * cos(latitude(j))
      do i = 1, nlon
        column = air(i, j, :)
        call longwave(column, sea(i, j), heating, sea_heating)
        air(i, j, :) = column + heating * (step_seconds / level_capacity)
        sea(i, j) = sea(i, j) + (sunlight + sea_heating) * (step_seconds / sea_capacity)
      end do
    end do
    do k = 1, nlev
      call fill_halo(air(:, :, k))
    end do
  end subroutine

  ! The infrared that each level and the sea gain, in W/m2, by the two-stream approximation.
  subroutine longwave(column, sea, heating, sea_heating)
    real(wp), intent(in) :: column(nlev), sea
    real(wp), intent(out) :: heating(nlev), sea_heating
    real(wp) :: emissivity(nlev), glow(nlev), flux, absorbed
    integer :: band, k
    heating = 0
    sea_heating = -stefan_boltzmann * sea**4
    do band = 1, nband
      flux = 0
      do k = 1, nlev
        emissivity(k) = 1 - exp(-band_depth(band) / nlev * reference_temperature / column(k))
        glow(k) = band_share(band) * stefan_boltzmann * column(k)**4
        absorbed = emissivity(k) * (flux - glow(k))
        heating(k) = heating(k) + absorbed
        flux = flux - absorbed
      end do
      sea_heating = sea_heating + flux
      flux = band_share(band) * stefan_boltzmann * sea**4
      do k = nlev, 1, -1
        absorbed = emissivity(k) * (flux - glow(k))
        heating(k) = heating(k) + absorbed
        flux = flux - absorbed
      end do
    end do
  end subroutine

end module
