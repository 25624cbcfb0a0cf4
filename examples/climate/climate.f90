! A toy climate model of a planet covered in water: something to profile.
!
!     climate [STEPS]
!
! Each step is a day, in four stages. It leaves sea-surface.txt in the current directory, and gives the
! same answer on any number of threads: two, unless OMP_NUM_THREADS says otherwise.
program climate
  use, intrinsic :: iso_fortran_env, only: error_unit
  use omp_lib, only: omp_get_num_procs, omp_set_num_threads
  use grid
  use dynamics, only: start_winds, transport
  use radiation, only: radiate
  use ocean, only: mix_ocean
  use output, only: write_map
  implicit none

  integer, parameter :: default_steps = 36, default_threads = 2
  real(wp), allocatable :: air(:, :, :), sea(:, :, :)
  integer :: steps, step, iterations

  steps = steps_asked_for()
  call choose_threads()
  call start_temperatures()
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

  integer function steps_asked_for() result(count)
    character(32) :: argument
    integer :: status
    count = default_steps
    if (command_argument_count() == 0) return
    call get_command_argument(1, argument)
    read (argument, '(i32)', iostat=status) count
    if (status /= 0 .or. count < 1 .or. command_argument_count() > 1) then
      write (error_unit, '(a)') 'usage: climate [STEPS], where STEPS is a whole number from 1'
      stop 2, quiet=.true.
    end if
  end function

  ! OpenMP would start a thread on every core, and this grid is too small to keep them busy.
  subroutine choose_threads()
    integer :: length
    call get_environment_variable('OMP_NUM_THREADS', length=length)
    if (length == 0) call omp_set_num_threads(min(default_threads, omp_get_num_procs()))
  end subroutine

  ! Warm at the equator, with a warmer pool on one side, and colder with height and with depth.
  subroutine start_temperatures()
    real(wp), parameter :: pole = 265, equator_excess = 32, pool_excess = 4, per_level = 4, per_layer = 3
    real(wp) :: surface
    integer :: i, j, k
    allocate (air(0:nlon + 1, 0:nlat + 1, nlev), sea(0:nlon + 1, 0:nlat + 1, nlayer))
    do j = 0, nlat + 1
      do i = 0, nlon + 1
        surface = pole + (equator_excess + pool_excess * sin(longitude(i))) * cos(latitude(j))**2
        air(i, j, :) = [(surface - per_level * (nlev + 1 - k), k=1, nlev)]
        sea(i, j, :) = [(surface - per_layer * (k - 1), k=1, nlayer)]
      end do
    end do
  end subroutine

end program
