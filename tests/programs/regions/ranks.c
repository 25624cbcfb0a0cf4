/* Rank n does n + 1 times the work in its region. MPI_Pcontrol brackets that. */
#include <clocktick.h>
#include <mpi.h>
#include <stdlib.h>

#include "work.h"

WORK(in_step)
WORK(while_paused)

int main(int count, char **arguments)
{
    int rank;
    long scale = count > 1 ? atol(arguments[1]) : 1;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    while_paused(100000 * scale);
    MPI_Pcontrol(1);
    MPI_Pcontrol(2);
    clocktick_begin("step");
    in_step((rank + 1) * 100000 * scale);
    clocktick_end("step");
    MPI_Pcontrol(0);
    while_paused(100000 * scale);
    MPI_Finalize();
    return 0;
}
