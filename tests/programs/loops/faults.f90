! For each finding of `clocktick loops`, a routine that deserves it and a mended twin that does the same work.
!
!     faults REPEATS
module kernels
  implicit none
contains
  subroutine ordered_sum(n, a, total)
    integer :: n, i, j
    real(8) :: a(n, n), total
    do j = 1, n
      do i = 1, n
        total = total + a(i, j)**2
      end do
    end do
  end subroutine

  subroutine ordered_sum_mended(n, a, partial)
    integer :: n, i, j
    real(8) :: a(n, n), partial(n)
    do j = 1, n
      do i = 1, n
        partial(i) = partial(i) + a(i, j)**2
      end do
    end do
  end subroutine

  subroutine recurrence(n, a)
    integer :: n, i, k
    real(8) :: a(n, n), flux
    do i = 1, n
      flux = 0
      do k = 1, n
        flux = 0.5d0 * flux + 0.25d0 * a(k, i)
        a(k, i) = flux
      end do
    end do
  end subroutine

  subroutine recurrence_mended(n, a, flux)
    integer :: n, i, k
    real(8) :: a(n, n), flux(n)
    do k = 1, n
      do i = 1, n
        flux(i) = 0.5d0 * flux(i) + 0.25d0 * a(i, k)
        a(i, k) = flux(i)
      end do
    end do
  end subroutine

  subroutine short(m, n, a, b)
    integer :: m, n, i, j
    real(8) :: a(m, n), b(m, n)
    do j = 1, n
      do i = 1, m
        a(i, j) = 0.5d0 * a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine short_mended(m, n, a, b)
    integer :: m, n, i
    real(8) :: a(m * n), b(m * n)
    do i = 1, m * n
      a(i) = 0.5d0 * a(i) + b(i)
    end do
  end subroutine

  subroutine divide(n, a, b, dx)
    integer :: n, i
    real(8) :: a(n), b(n), dx
    do i = 1, n
      a(i) = b(i) / dx + 1
    end do
  end subroutine

  subroutine divide_mended(n, a, b, dx)
    integer :: n, i
    real(8) :: a(n), b(n), dx, inverse
    inverse = 1 / dx
    do i = 1, n
      a(i) = b(i) * inverse + 1
    end do
  end subroutine

  subroutine attenuate(n, depth, light)
    integer :: n, k
    real(8) :: depth(n), light
    do k = 1, n
      light = light * exp(-depth(k))
      if (light < 1d-9) light = 1
    end do
  end subroutine

  subroutine attenuate_mended(n, depth, passed)
    integer :: n, k
    real(8) :: depth(n), passed(n)
    do k = 1, n
      passed(k) = exp(-depth(k))
    end do
  end subroutine

  subroutine update(n, x, y)
    integer :: n
    real(8) :: x(n), y(n)
    x(1) = y(n)
    y(1) = x(1) + 1
  end subroutine

  subroutine scratch(n, a)
    integer :: n, j
    real(8) :: a(n)
    real(8), allocatable :: work(:)
    do j = 1, n
      allocate(work(8))
      call update(1, work, a(j))
      deallocate(work)
    end do
  end subroutine

  subroutine scratch_mended(n, a)
    integer :: n, j
    real(8) :: a(n)
    real(8), allocatable :: work(:)
    allocate(work(8))
    do j = 1, n
      call update(1, work, a(j))
    end do
  end subroutine

  subroutine pass_row(a, x)
    real(8) :: a(:, :), x(1)
    integer :: j
    do j = 1, size(a, 1)
      call update(size(a, 2), x, a(j, :))
    end do
  end subroutine

  subroutine pass_row_mended(n, a, x)
    integer :: n, j
    real(8) :: a(n, n), x(1)
    do j = 1, n
      call update(n, x, a(:, j))
    end do
  end subroutine

  subroutine keep_old(n, a, old, x)
    integer :: n, j
    real(8) :: a(n, n), old(n), x(1)
    do j = 1, n
      old = a(:, j)
      call update(n, x, old)
    end do
  end subroutine

  subroutine keep_old_mended(n, a, x)
    integer :: n, j
    real(8) :: a(n, n), x(1)
    do j = n, 1, -1
      call update(n, x, a(:, j))
    end do
  end subroutine

  subroutine across(a, b)
    real(8) :: a(:, :), b(:, :)
    integer :: i, j
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        a(i, j) = 0.5d0 * a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  ! Its strides too are known only at run time.
  subroutine across_mended(a, b)
    real(8) :: a(:, :), b(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        a(i, j) = 0.5d0 * a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine indexed(n, a, b, place)
    integer :: n, i, place(n)
    real(8) :: a(n), b(n)
    do i = 1, n
      a(i) = 0.5d0 * a(i) + b(place(i))
    end do
  end subroutine

  subroutine indexed_mended(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    do i = 1, n
      a(i) = 0.25d0 * a(i) + b(i)
    end do
  end subroutine
end module

program faults
  use kernels
  implicit none
  integer :: n, i, repeats
  integer, allocatable :: place(:)
  real(8), allocatable :: a(:, :), b(:, :), x(:)
  character(16) :: text
  call get_command_argument(1, text)
  read (text, *) repeats
  n = 192
  allocate(a(n, n), b(n, n), x(n))
  a = 1
  b = 0.001d0
  x = 0
  place = [(mod(7 * i, n * n) + 1, i = 1, n * n)]
  do i = 1, repeats
    call ordered_sum(n, a, x(1))
    call ordered_sum_mended(n, a, x)
    call recurrence(n, a)
    call recurrence_mended(n, a, x)
    call short(3, n * n / 12, a, b)
    call short_mended(3, n * n / 3, a, b)
    call divide(n * n, a, b, 3d0)
    call divide_mended(n * n, a, b, 3d0)
    call attenuate(n * 16, b, x(1))
    call attenuate_mended(n * n, b, a)
    call scratch(n * 8, a)
    call scratch_mended(n * 8, a)
    call pass_row(a, x)
    call pass_row_mended(n, a, x)
    call keep_old(n, a, b, x)
    call keep_old_mended(n, a, x)
    call across(a, b)
    call across_mended(a, b)
    call indexed(n * n, a, b, place)
    call indexed_mended(n * n, a, b)
    b = 0.001d0
  end do
  print *, a(1, 1), x(1)
end program
