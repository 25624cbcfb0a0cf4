! Markers for the clocktick profiler. Compile this file with your program: there is nothing else to link, and without
! the profiler the calls do nothing. See 'clocktick help regions'. It is Fortran 2003 for 64-bit Linux, and is under
! the MIT licence; copy it into your project freely.
!
!     use clocktick
!     call clocktick_begin("step")     the calling thread enters a region. Regions nest
!     call clocktick_end("step")
!     call clocktick_pause()           nothing is collected, from any thread, until
!     call clocktick_resume()
!
! Any thread may call, however this file was compiled.
module clocktick
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: clocktick_begin, clocktick_end, clocktick_pause, clocktick_resume

    ! The first marker looks among the process's ancestors for a recorder. That holds a file in memory with the code
    ! for all the markers, so this module fits every later version. `agent` is an address, or one of these.
    integer(c_intptr_t), parameter :: not_sought = 0, absent = 1
    integer(c_intptr_t), volatile, target, save :: agent = not_sought

    integer(c_int), parameter :: read_only = 524288, read_and_write = 524290 ! both are closed on exec

    abstract interface
        subroutine agent_entry(file, found) bind(c)
            import
            integer(c_int), value :: file
            type(c_ptr), value :: found
        end subroutine

        subroutine agent_mark(self, action, name, length) bind(c)
            import
            integer(c_intptr_t), value :: self
            integer(c_int), value :: action
            character(kind=c_char), intent(in) :: name(*)
            integer(c_long), value :: length
        end subroutine
    end interface

    interface
        integer(c_int) function c_open(path, flags) bind(c, name="open")
            import
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: flags
        end function

        integer(c_int) function c_close(file) bind(c, name="close")
            import
            integer(c_int), value :: file
        end function

        integer(c_long) function c_read(file, bytes, length) bind(c, name="read")
            import
            integer(c_int), value :: file
            character(kind=c_char), intent(inout) :: bytes(*)
            integer(c_long), value :: length
        end function

        integer(c_long) function c_readlink(path, bytes, length) bind(c, name="readlink")
            import
            character(kind=c_char), intent(in) :: path(*)
            character(kind=c_char), intent(inout) :: bytes(*)
            integer(c_long), value :: length
        end function

        integer(c_intptr_t) function c_mmap(address, length, protection, flags, file, offset) bind(c, name="mmap")
            import
            integer(c_long), value :: address, length, offset
            integer(c_int), value :: protection, flags, file
        end function

        integer(c_int) function c_prctl(request) bind(c, name="prctl")
            import
            integer(c_int), value :: request
        end function

        type(c_ptr) function c_errno() bind(c, name="__errno_location")
            import
        end function
    end interface

contains

    ! Procedures are recursive so that their variables are on the calling thread's stack.
    recursive subroutine clocktick_begin(name)
        character(len=*), intent(in) :: name
        if (agent /= absent) call mark(1_c_int, name)
    end subroutine

    recursive subroutine clocktick_end(name)
        character(len=*), intent(in) :: name
        if (agent /= absent) call mark(2_c_int, name)
    end subroutine

    recursive subroutine clocktick_pause()
        if (agent /= absent) call mark(3_c_int, " ")
    end subroutine

    recursive subroutine clocktick_resume()
        if (agent /= absent) call mark(4_c_int, " ")
    end subroutine

    recursive subroutine mark(action, name)
        integer(c_int), intent(in) :: action
        character(len=*), intent(in) :: name
        type(c_funptr), pointer :: first_member
        procedure(agent_mark), pointer :: pass_on
        integer(c_intptr_t) :: self
        if (agent == not_sought) call attach()
        self = agent
        if (self == absent) return
        call c_f_pointer(transfer(self, c_null_ptr), first_member)
        call c_f_procpointer(first_member, pass_on)
        call pass_on(self, action, name, len(name, c_long))
    end subroutine

    ! The file starts as ELF does, and its entry point sets `agent`.
    recursive subroutine attach()
        integer(c_long), parameter :: code_size = 65536
        integer(c_int), parameter :: read_and_execute = 5, private_copy = 2, entry_word = 4
        integer(c_intptr_t), pointer :: words(:)
        procedure(agent_entry), pointer :: enter
        integer(c_int), pointer :: errno
        integer(c_int) :: file, earlier_errno, word_count(1)
        integer(c_intptr_t) :: code
        call c_f_pointer(c_errno(), errno)
        earlier_errno = errno
        file = find_file()
        if (file >= 0) then
            code = c_mmap(0_c_long, code_size, read_and_execute, private_copy, file, 0_c_long)
            if (code > 0) then
                word_count = entry_word
                call c_f_pointer(transfer(code, c_null_ptr), words, word_count)
                call c_f_procpointer(transfer(code + words(entry_word), c_null_funptr), enter)
                call enter(file, c_loc(agent))
            end if
            file = c_close(file)
        end if
        if (agent == not_sought) agent = absent
        errno = earlier_errno
    end subroutine

    ! Its code will run here, so a privileged process takes none, and the search stops at another user's.
    recursive function find_file() result(file)
        integer(c_int), parameter :: get_dumpable = 3
        integer(c_int) :: file
        character(len=48) :: process, ancestor, own_users, users
        file = -1
        if (c_prctl(get_dumpable) /= 1) return
        process = "self"
        call read_status(process, own_users)
        do while (file < 0 .and. own_users /= " ")
            ancestor = process
            call read_status(process, users)
            if (users /= own_users) return
            file = open_file_of(ancestor)
        end do
    end function

    ! Gives a process's user ids and replaces it with its parent, all as /proc spells them. Blanks on failure.
    recursive subroutine read_status(process, users)
        character(len=*), intent(inout) :: process
        character(len=*), intent(out) :: users
        character(len=512) :: text
        integer(c_int) :: file
        text = " "
        file = c_open(path_in(process, "/status"), read_only)
        if (file >= 0) then
            if (c_read(file, text, len(text, c_long)) < 0) text = " "
            file = c_close(file)
        end if
        process = field_of(text, achar(10) // "PPid:" // achar(9))
        users = field_of(text, achar(10) // "Uid:" // achar(9))
    end subroutine

    recursive function field_of(text, label) result(field)
        character(len=*), intent(in) :: text, label
        character(len=48) :: field
        integer :: start
        field = " "
        start = index(text, label) + len(label)
        if (start > len(label)) field = text(start:start + index(text(start:), achar(10)) - 2)
    end function

    recursive function path_in(process, name) result(path)
        character(len=*), intent(in) :: process, name
        character(len=80) :: path
        path = "/proc/"
        path(len_trim(path) + 1:) = process
        path(len_trim(path) + 1:) = name
        path(len_trim(path) + 1:) = c_null_char
    end function

    ! A recorder holds its file as one of these descriptors. Negative if the process is none.
    recursive function open_file_of(process) result(file)
        character(len=*), intent(in) :: process
        character(len=6), parameter :: descriptors(4) = ["/fd/50", "/fd/51", "/fd/52", "/fd/53"]
        character(len=25) :: link
        integer(c_int) :: file
        integer :: i
        file = -1
        do i = 1, size(descriptors)
            link = " "
            if (c_readlink(path_in(process, descriptors(i)), link, len(link, c_long)) < 0) cycle
            if (link /= "/memfd:clocktick-markers") cycle
            file = c_open(path_in(process, descriptors(i)), read_and_write)
            return
        end do
    end function
end module
