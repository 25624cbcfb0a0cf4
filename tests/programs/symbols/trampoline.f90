! Passes an internal procedure as an argument, so that it is called through code on the stack.
program model
  implicit none
  integer :: calls
  calls = 0
  call apply(add)
  print *, calls
contains
  subroutine add
    calls = calls + 1
  end subroutine
end program

subroutine apply(action)
  implicit none
  external action
  character(20) :: word
  integer :: i, count
  call get_command_argument(1, word)
  read (word, *) count
  do i = 1, count
    call action
  end do
end subroutine
