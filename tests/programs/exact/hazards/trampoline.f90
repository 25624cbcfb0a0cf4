! Passing an internal procedure puts code on the stack.
program trampoline
  integer :: offset
  offset = command_argument_count() + 3
  call apply(shifted)
contains
  integer function shifted(value)
    integer :: value
    shifted = value + offset
  end function
end program

subroutine apply(f)
  integer, external :: f
  print *, f(4)
end subroutine
