! Loops of three trips, whose length the compiler cannot know: rotating vectors, and their lengths.
program short_loops
  implicit none
  integer, parameter :: points = 1000, steps = 300000
  real(8), allocatable :: rotation(:, :), wind(:, :), turned(:, :), speed(:)
  integer :: axes, step, point, i, j

  axes = 3 + command_argument_count()
  allocate (rotation(axes, axes), wind(axes, points), turned(axes, points), speed(points))
  rotation = 1d0/axes
  wind = 1
  do step = 1, steps
    do point = 1, points
      do i = 1, axes
        turned(i, point) = 0
        do j = 1, axes
          turned(i, point) = turned(i, point) + rotation(j, i)*wind(j, point)
        end do
      end do
      speed(point) = 0
      do i = 1, axes
        wind(i, point) = turned(i, point)
        speed(point) = speed(point) + wind(i, point)**2
      end do
    end do
  end do
  print *, sum(speed)
end program
