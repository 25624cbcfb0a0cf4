! A toy climate model of a planet covered in water: something to profile.
!
!     climate [STEPS]
!
! Each step is a day, in four stages. It leaves sea-surface.txt in the current directory, and gives the
! same answer on any number of threads: two, unless OMP_NUM_THREADS says otherwise.
program climate
  use omp_lib, only: omp_get_num_procs, omp_set_num_threads
  use grid
  use dynamics, only: start_winds, transport
  use radiation, only: radiate
  use ocean, only: mix_ocean
  use output, only: write_map
  use start, only: start_temperatures, steps_asked_for
  implicit none

  integer, parameter :: default_threads = 2
  real(wp), allocatable :: air(:, :, :), sea(:, :, :)
  integer :: steps, step, iterations

  steps = steps_asked_for()
  call choose_threads()
  call start_temperatures(air, sea)
  call start_winds()

  do step = 1, steps
    call transport(air)
    call radiate(air, sea(:, :, 1))
    call mix_ocean(sea, iterations)
    call write_map('sea-surface.txt', step, sea(:, :, 1))
  end do

  print '(a, i0, 2(a, f0.4), a, i0, a)', 'Day ', steps, ': sea surface ', global_mean(sea(:, :, 1)), &
    ' K, lowest air ', global_mean(air(:, :, nlev)), ' K, ', iterations, ' solver iterations'

contains

  ! OpenMP would start a thread on every core, and this grid is too small to keep them busy.
  subroutine choose_threads()
    integer :: length
    call get_environment_variable('OMP_NUM_THREADS', length=length)
    if (length == 0) call omp_set_num_threads(min(default_threads, omp_get_num_procs()))
  end subroutine

end program
