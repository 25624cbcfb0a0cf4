! The toy model as an MPI job: an ensemble, in which every rank is a planet of its own.
!
!     mpirun -n 4 climate-mpi [STEPS]
!
! It has a planted imbalance. The last rank has a thick atmosphere and works out its radiation three times
! a day, so the others wait for it when the ensemble's mean is taken.
program climate_mpi
  use mpi_f08
  use grid
  use dynamics, only: start_winds, transport
  use radiation, only: radiate
  use ocean, only: mix_ocean
  use start, only: start_temperatures, steps_asked_for
  implicit none

  integer, parameter :: thick_atmosphere_passes = 3
  real(wp), allocatable :: air(:, :, :), sea(:, :, :)
  real(wp) :: own_mean, sum_of_means
  integer :: rank, ranks, steps, step, pass, iterations

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  steps = steps_asked_for()
  call start_temperatures(air, sea)
  call start_winds()

  do step = 1, steps
    call transport(air)
    do pass = 1, merge(thick_atmosphere_passes, 1, rank == ranks - 1)
      call radiate(air, sea(:, :, 1))
    end do
    call mix_ocean(sea, iterations)
    own_mean = global_mean(sea(:, :, 1))
    call MPI_Allreduce(own_mean, sum_of_means, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  end do

  if (rank == 0) print '(a, i0, a, f0.4, a, i0, a)', 'Day ', steps, ': sea surface ', sum_of_means / ranks, &
    ' K over ', ranks, ' planets'
  call MPI_Finalize()
end program
