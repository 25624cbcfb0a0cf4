! Sweeps arrays of every kind, each of another size and all larger than L1.
module fields
  implicit none
  real(8) :: wind(40000)
contains
  real(8) function total(values, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: values(n)
    integer :: pass
    values = 1
    total = 0
    do pass = 1, 5
      total = total + sum(values)
    end do
  end function

  recursive real(8) function on_stack()
    real(8) :: scratch(72000)
    on_stack = total(scratch, size(scratch))
  end function
end module

program arrays
  use fields
  implicit none
  real(8) :: heat(48000)
  common /state/ heat
  real(8), allocatable :: salt(:), ice(:)
  allocate(salt(56000))
  print *, total(wind, size(wind)) + total(heat, size(heat)) + total(salt, size(salt))
  deallocate(salt)
  allocate(ice(64000))
  print *, total(ice, size(ice)) + on_stack()
end program
