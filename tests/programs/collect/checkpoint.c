/* An MPI job that works until every rank has had SIGUSR1. Each then writes how many it got. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t warnings;

static void count(int number)
{
    warnings += number == SIGUSR1;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    signal(SIGUSR1, count);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        fflush(stdout);
    }
    for (int fewest = 0; fewest == 0; usleep(10000))
        MPI_Allreduce(&(int){warnings}, &fewest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    usleep(400000); /* time for a second copy to come */
    char name[32];
    sprintf(name, "checkpoint.%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%d", warnings);
    fclose(file);
    MPI_Finalize();
}
