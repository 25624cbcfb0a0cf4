! Marks its routines with DrHook, as IFS does.
program hooked
    use yomhook, only: lhook, dr_hook, dr_hook_init
    implicit none
    real(8) :: handle
    integer :: round
    call dr_hook_init()
    if (lhook) call dr_hook("MAIN", 0, handle)
    do round = 1, 50
        call radiation()
    end do
    if (lhook) call dr_hook("MAIN", 1, handle)
contains
    subroutine radiation()
        real(8) :: own_handle
        real(8), volatile :: total
        integer :: i
        if (lhook) call dr_hook("RADIATION", 0, own_handle)
        total = 0
        do i = 1, 1000
            total = total + 1
        end do
        if (lhook) call dr_hook("RADIATION", 1, own_handle)
    end subroutine
end program
