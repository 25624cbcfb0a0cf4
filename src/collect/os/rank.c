#include "collect/os/rank.h"

#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "collect/os/process.h"

enum {
    JOB_NAME_LENGTH = 16,
    MOST_WRAPPERS = 8, /* processes between the launcher and this one */
};

/* The variables that a launcher sets. */
typedef struct {
    const char *rank;
    const char *rank_on_host;
    const char *count;
    const char *job[3]; /* together */
    bool is_hydra;
} Launcher;

/* An MPI's own launcher comes before Slurm, which may only have started that launcher's daemons. */
static const Launcher launchers[] = {
    /* Open MPI. Version 4 makes its namespace from a host and a pid, which recur, but has a random key. */
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    /* Hydra, of MPICH and Intel MPI, and the same with -pmi-port. */
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", {"I_MPI_HYDRA_UUID"}, .is_hydra = true},
    {"PMI_ID", "MPI_LOCALRANKID", "PMI_SIZE", {"I_MPI_HYDRA_UUID"}, .is_hydra = true},
    /* Cray's mpiexec. */
    {"PALS_RANKID", "PALS_LOCAL_RANKID", "PMI_SIZE", {"PALS_APID"}},
};

static const Launcher slurm = {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", {"SLURM_STEP_ID"}};

/* These do not say who shares a host. */
static const Launcher others[] = {
    {"OMPI_COMM_WORLD_RANK", NULL, "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"PMIX_RANK", NULL, "PMI_SIZE", {"PMIX_NAMESPACE"}},
    {"PMI_RANK", NULL, "PMI_SIZE", {"PMI_JOBID", "FLUX_JOB_ID"}},
};

/* -1 unless the variable holds a number that could be a rank. */
static int32_t number_in(const char *variable)
{
    guint64 number;
    return g_ascii_string_to_unsigned(g_getenv(variable) ?: "", 10, 0, G_MAXINT32, &number, NULL)
               ? (int32_t)number
               : -1;
}

static const char *digits_in(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && *value && !value[strspn(value, "0123456789")] ? value : NULL;
}

CtSlurmPlace ct_slurm_place(void)
{
    return (CtSlurmPlace){digits_in("SLURM_JOB_ID"), digits_in("SLURM_STEP_ID"),
                          digits_in("SLURM_ARRAY_JOB_ID"), digits_in("SLURM_ARRAY_TASK_ID")};
}

/* NULL unless srun launched this. A job that is queued again keeps its id. */
static const char *name_step(const Launcher *launcher)
{
    CtSlurmPlace place = ct_slurm_place();
    if (launcher != &slurm || !place.job || !place.step)
        return NULL;
    const char *restarts = digits_in("SLURM_RESTART_COUNT");
    g_autofree char *name =
        g_strdup_printf("%s%s%s.%s", place.job, restarts ? "r" : "", restarts ?: "", place.step);
    return g_intern_string(name);
}

/* A batch script and an interactive shell have SLURM_PROCID too. The first has no step, and the second a
 * terminal from srun or a step with a special id, near 2^32. */
static bool is_slurm_task(void)
{
    return number_in("SLURM_PROCID") >= 0 && number_in("SLURM_STEP_ID") >= 0 && !g_getenv("SLURM_PTY_PORT");
}

static const Launcher *find_launcher(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++)
        if (number_in(launchers[i].rank) >= 0 && number_in(launchers[i].rank_on_host) >= 0)
            return &launchers[i];
    if (is_slurm_task())
        return &slurm;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (number_in(others[i].rank) >= 0)
            return &others[i];
    return NULL;
}

/* MPICH's Hydra names its job in no variable. But its proxy on every host is told where mpiexec listens. */
static void add_hydra_address(GString *identity)
{
    static const char option[] = "\0--control-port";
    CtProcess process = {.parent = getppid()};
    for (int depth = 0; depth < MOST_WRAPPERS && ct_process_find(process.parent, &process); depth++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", process.id);
        g_autofree char *words = NULL;
        size_t size;
        if (!g_str_equal(process.name, "hydra_pmi_proxy") || !g_file_get_contents(path, &words, &size, NULL))
            continue;
        const char *found = memmem(words, size, option, sizeof option);
        g_string_append(identity, found ? found + sizeof option : "");
        return;
    }
}

/* A digest, since a launcher's key or address is nothing to hand on with a result. */
static const char *name_job(const Launcher *launcher)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(launcher->job) && launcher->job[i]; i++)
        if (g_getenv(launcher->job[i]))
            g_string_append_printf(identity, "%s=%s\n", launcher->job[i], g_getenv(launcher->job[i]));
    if (identity->len == 0 && launcher->is_hydra)
        add_hydra_address(identity);
    if (identity->len == 0)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);
    digest[JOB_NAME_LENGTH] = '\0';
    return g_intern_string(digest);
}

CtRank ct_rank_identify(void)
{
    const Launcher *launcher = find_launcher();
    if (!launcher)
        return (CtRank){-1};
    int32_t number = number_in(launcher->rank), count = number_in(launcher->count);
    const char *step = name_step(launcher);
    return (CtRank){
        .number = number,
        .count = count > number ? count : 0,
        .job = step ?: name_job(launcher),
        .is_step = step,
    };
}

bool ct_rank_can_run_again(void)
{
    CtRank rank = ct_rank_identify();
    return rank.number < 0 ||
           (rank.is_step && rank.count == 1 && !g_getenv("PMI_RANK") && !g_getenv("PMIX_RANK"));
}

/* One process on a host can hold an abstract socket's name, and the kernel frees it when that one ends. */
static bool take_name(const char *job)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "clocktick-%u-%s", getuid(), job);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    close(fd);
    return false;
}

bool ct_rank_claim_host(void)
{
    const Launcher *launcher = find_launcher();
    if (!launcher || launcher->rank_on_host)
        return !launcher || number_in(launcher->rank_on_host) == 0;
    static bool has_tried, has_name;
    if (!has_tried)
        has_name = take_name(name_job(launcher) ?: "");
    has_tried = true;
    return has_name;
}

/* Slurm lists every host's, as in "4(x2),3", of which only the last may differ much. */
unsigned ct_rank_count_on_host(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE"};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && find_launcher(); i++) {
        uint64_t count = g_ascii_strtoull(g_getenv(names[i]) ?: "", NULL, 10);
        if (count > 0 && count <= G_MAXINT32)
            return count;
    }
    return 1;
}
