! Rank 0 sleeps, and the others do nothing but wait for it.
program late_rank
  use mpi
  implicit none
  integer :: rank, error

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  if (rank == 0) call sleep(2)
  call mpi_barrier(mpi_comm_world, error)
  call mpi_finalize(error)
end program
