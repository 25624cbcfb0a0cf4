#include "collect/os/limits.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/os/process.h"

enum {
    KIB = 1024,
    FEWEST_DESCRIPTORS = 9,
    LEAST_MEMORY = 24 * KIB * KIB,
    PARTS_OF_MEMORY = 4,
};

static const int RAISED[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_NPROC, RLIMIT_AS,
                             RLIMIT_DATA,   RLIMIT_STACK,   RLIMIT_FSIZE, RLIMIT_CPU};

static bool is_raised;
static struct rlimit first_limits[G_N_ELEMENTS(RAISED)];

void ct_limits_raise(void)
{
    for (size_t i = 0; !is_raised && i < G_N_ELEMENTS(RAISED); i++) {
        getrlimit(RAISED[i], &first_limits[i]);
        setrlimit(RAISED[i], &(struct rlimit){first_limits[i].rlim_max, first_limits[i].rlim_max});
    }
    is_raised = true;
}

void ct_limits_restore(void)
{
    for (size_t i = 0; is_raised && i < G_N_ELEMENTS(RAISED); i++)
        setrlimit(RAISED[i], &first_limits[i]);
}

static rlim_t limit_on(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/* `field` is the line of /proc/self/status that the limit applies to. */
static size_t room_under(int resource, const char *field)
{
    rlim_t limit = limit_on(resource);
    if (limit == RLIM_INFINITY)
        return SIZE_MAX;
    int64_t used = ct_process_status(getpid(), field) * KIB;
    return limit - MIN(limit, (rlim_t)MAX(used, 0));
}

static size_t memory_room(void)
{
    size_t space = room_under(RLIMIT_AS, "VmSize"), data = room_under(RLIMIT_DATA, "VmData");
    return MIN(space, data);
}

bool ct_limits_bound_memory(void)
{
    return limit_on(RLIMIT_AS) != RLIM_INFINITY || limit_on(RLIMIT_DATA) != RLIM_INFINITY;
}

unsigned ct_limits_missing_descriptors(unsigned wanted)
{
    g_autofree int *spares = g_new(int, wanted);
    unsigned opened = 0;
    while (opened < wanted && (spares[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        opened++;
    for (unsigned i = 0; i < opened; i++)
        close(spares[i]);
    return wanted - opened;
}

bool ct_limits_check(unsigned held, GError **error)
{
    unsigned missing = ct_limits_missing_descriptors(FEWEST_DESCRIPTORS - held);
    if (missing > 0)
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "cannot start measuring: it takes more open files than 'ulimit -n' allows. Raise that "
                       "to %ju or more.",
                       (uintmax_t)limit_on(RLIMIT_NOFILE) + missing);
    size_t room = memory_room();
    return room >= LEAST_MEMORY ||
           ct_fail(error, CT_ERROR_UNAVAILABLE,
                   "cannot start measuring: it takes %zu KiB more memory than 'ulimit -%c' allows.",
                   (LEAST_MEMORY - room) / KIB, room_under(RLIMIT_AS, "VmSize") < LEAST_MEMORY ? 'v' : 'd');
}

size_t ct_limits_fit_memory(size_t size)
{
    size_t part = memory_room() / PARTS_OF_MEMORY;
    return MIN(size, part);
}

void ct_limits_explain(GError *error)
{
    sigset_t pending;
    if (!error || sigpending(&pending) != 0 || !sigismember(&pending, SIGXFSZ))
        return;
    g_autofree char *message = error->message;
    error->message = g_strdup_printf("%s ('ulimit -f' allows a file only %ju bytes)", message,
                                     (uintmax_t)limit_on(RLIMIT_FSIZE));
}
