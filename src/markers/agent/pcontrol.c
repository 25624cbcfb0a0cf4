/* Stands in for MPI_Pcontrol, which does nothing in an MPI library, where the agent is preloaded. Fortran's
 * bindings call one of the two names. */
#include "markers/agent/process.h"

__attribute__((visibility("default"))) int ct_pcontrol(int level) __asm__("MPI_Pcontrol");
int ct_pcontrol(int level)
{
    if (level == 0)
        clocktick_pause();
    else if (level == 1)
        clocktick_resume();
    return 0;
}

__attribute__((visibility("default"), alias("MPI_Pcontrol"))) int
ct_profiled_pcontrol(int level) __asm__("PMPI_Pcontrol");
