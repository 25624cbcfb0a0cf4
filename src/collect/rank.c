#include "collect/rank.h"

#include <glib.h>

/* An MPI's own launcher comes before Slurm, which may only have started that launcher's daemons. */
static const struct {
    const char *rank;
    const char *rank_on_host;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"}, /* Open MPI */
    {"PMI_RANK", "MPI_LOCALRANKID"},                        /* Hydra, of MPICH and Intel MPI */
    {"PMI_ID", "MPI_LOCALRANKID"},                          /* the same with -pmi-port */
    {"PALS_RANKID", "PALS_LOCAL_RANKID"},                   /* Cray's mpiexec */
};

/* -1 unless the variable holds a number that could be a rank. */
static int32_t number_in(const char *variable)
{
    guint64 number;
    return g_ascii_string_to_unsigned(g_getenv(variable) ?: "", 10, 0, G_MAXINT32, &number, NULL)
               ? (int32_t)number
               : -1;
}

/* A batch script and an interactive shell have SLURM_PROCID too. The first has no step, and the second a
 * terminal from srun or a step with a special id, near 2^32. */
static bool is_slurm_task(void)
{
    return number_in("SLURM_PROCID") >= 0 && number_in("SLURM_STEP_ID") >= 0 && !g_getenv("SLURM_PTY_PORT");
}

CtRank ct_rank_identify(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (number_in(launchers[i].rank) >= 0 && number_in(launchers[i].rank_on_host) >= 0)
            return (CtRank){number_in(launchers[i].rank), number_in(launchers[i].rank_on_host) == 0};
    if (is_slurm_task())
        return (CtRank){number_in("SLURM_PROCID"), number_in("SLURM_LOCALID") == 0};
    /* Some other launcher, which does not say who shares a host. */
    int32_t number =
        MAX(number_in("PMIX_RANK"), MAX(number_in("PMI_RANK"), number_in("OMPI_COMM_WORLD_RANK")));
    return (CtRank){number, number <= 0};
}
