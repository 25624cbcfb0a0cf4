! Eddies spread the ocean's heat. The step is implicit, so each layer solves
! (1 - eddy_mixing * Laplacian) new = old, by conjugate gradients.
module ocean
  use grid
  implicit none
  private
  public :: mix_ocean

  real(wp), parameter :: eddy_mixing = 8.0_wp  ! cells**2 a step
  real(wp), parameter :: overturning = 0.01_wp ! the share of their difference that two layers trade in a step
  real(wp), parameter :: tolerance = 1.0e-9_wp ! K, on the norm of the residual
  integer, parameter :: max_iterations = 500

contains

  subroutine mix_ocean(sea, iterations)
    real(wp), intent(inout) :: sea(0:nlon + 1, 0:nlat + 1, nlayer)
    integer, intent(out) :: iterations
    real(wp) :: traded(0:nlon + 1, 0:nlat + 1)
    integer :: layer, taken(nlayer)
    do layer = 1, nlayer - 1
      traded = overturning * (sea(:, :, layer) - sea(:, :, layer + 1))
      sea(:, :, layer) = sea(:, :, layer) - traded
      sea(:, :, layer + 1) = sea(:, :, layer + 1) + traded
    end do
    !$omp parallel do schedule(static, 1)
    do layer = 1, nlayer
      call conjugate_gradients(sea(:, :, layer), taken(layer))
    end do
    iterations = maxval(taken)
  end subroutine

  ! On entry x is the right-hand side, which is also the first guess.
  subroutine conjugate_gradients(x, iterations)
    real(wp), intent(inout) :: x(0:nlon + 1, 0:nlat + 1)
    integer, intent(out) :: iterations
    real(wp) :: direction(0:nlon + 1, 0:nlat + 1), residual(nlon, nlat), image(nlon, nlat)
    real(wp) :: norm, previous_norm, stride
    call apply_operator(x, image)
    residual = x(1:nlon, 1:nlat) - image
    direction(1:nlon, 1:nlat) = residual
    norm = sum(residual**2)
    do iterations = 0, max_iterations
      if (norm < tolerance**2) return
      call apply_operator(direction, image)
      stride = norm / sum(direction(1:nlon, 1:nlat) * image)
      x(1:nlon, 1:nlat) = x(1:nlon, 1:nlat) + stride * direction(1:nlon, 1:nlat)
      residual = residual - stride * image
      previous_norm = norm
      norm = sum(residual**2)
      direction(1:nlon, 1:nlat) = residual + norm / previous_norm * direction(1:nlon, 1:nlat)
    end do
    error stop 'the ocean solver did not converge'
  end subroutine

  subroutine apply_operator(x, image)
    real(wp), intent(inout) :: x(0:nlon + 1, 0:nlat + 1)
    real(wp), intent(out) :: image(nlon, nlat)
    integer :: i, j
    call fill_halo(x)
    do j = 1, nlat
      do i = 1, nlon
        image(i, j) = x(i, j) - eddy_mixing * (x(i + 1, j) + x(i - 1, j) + x(i, j + 1) + x(i, j - 1) - 4 * x(i, j))
      end do
    end do
  end subroutine

end module
