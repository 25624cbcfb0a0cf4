/* Rank 0 sleeps, and the others do nothing but wait for it. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        sleep(2);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
