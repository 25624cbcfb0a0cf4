! Writes a field as text, a line for each latitude. The work is all in the Fortran library.
module output
  use grid
  implicit none
  private
  public :: write_map

contains

  subroutine write_map(path, step, field)
    character(*), intent(in) :: path
    integer, intent(in) :: step
    real(wp), intent(in) :: field(0:nlon + 1, 0:nlat + 1)
    integer :: unit, j
    open (newunit=unit, file=path, status='replace', action='write')
    write (unit, '(a, i0)') '# Latitude, then the temperature (K) at each longitude, on day ', step
    do j = 1, nlat
      write (unit, '(f7.2, *(f9.3))') latitude(j) * 180 / pi, field(1:nlon, j)
    end do
    close (unit)
  end subroutine

end module
