! The loops of trips.c, in the forms and the layout of old and new Fortran: trips ROWS COLUMNS.
subroutine sweep(grid, rows, columns)
  integer :: rows, columns, i, j
  real(8) :: grid(200, 200)
  outer: do j = 1, rows ! rows
  do i = 1, columns ! columns
  grid(i, j) = 2 * grid(i, j) + 1
  enddo
  call touch(grid)
  end do outer
end subroutine

subroutine touch(grid)
  real(8) :: grid(1)
  grid(1) = grid(1) / 4
end subroutine

subroutine triangle(grid, rows)
  integer :: rows, i, j
  real(8) :: grid(200, 200)
  do 20 j = 1, rows ! base
    do 10 i = 1, j ! triangle
      if (mod(i, 3) == 0) call touch(grid)
10  continue
20 continue
end subroutine

program trips
  integer :: rows, columns
  real(8), save :: grid(200, 200)
  character(16) :: text
  call get_command_argument(1, text)
  read (text, *) rows
  call get_command_argument(2, text)
  read (text, *) columns
  call sweep(grid, rows, columns)
  call sweep(grid, rows, columns)
  call triangle(grid, rows)
  print *, grid(2, 2)
end program
