#include "cli/process/budget.h"

#include <glib.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/terminal/terminal.h"

#define FACTOR_VARIABLE "CLOCKTICK_VIEW_BUDGET"

static const double MIB = 1 << 20;
static const double BASE_SECONDS = 10, SECONDS_PER_MIB = 5;
static const double BASE_MIB = 512, MEMORY_PER_BYTE = 200;
static const struct timeval CHECK_INTERVAL = {.tv_usec = 100000}; /* of CPU time */

typedef struct {
    double seconds;
    double mebibytes;
} Cost;

static Cost limit;
static GString *too_slow, *too_large;

static Cost cost_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    struct timeval time;
    timeradd(&usage.ru_utime, &usage.ru_stime, &time);
    return (Cost){time.tv_sec + time.tv_usec / 1e6, usage.ru_maxrss / 1024.0};
}

static void check(int number G_GNUC_UNUSED)
{
    Cost cost = cost_so_far();
    if (cost.seconds <= limit.seconds && cost.mebibytes <= limit.mebibytes)
        return;
    const GString *message = cost.seconds > limit.seconds ? too_slow : too_large;
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message->str, message->len);
    _exit(EXIT_FAILURE);
}

static GString *refusal(const char *const *paths, double amount, const char *unit, double factor)
{
    g_autofree char *name = ct_text_printable(*paths);
    GString *message = g_string_new(ct_terminal_takes_progress() ? "\r" CT_ERASE_TO_END : "");
    g_string_append_printf(message,
                           "%s: this view of %s%s needs over %.0f %s, which is the limit for results of that "
                           "size. If you trust them, " FACTOR_VARIABLE "=%g allows ten times as much.\n",
                           g_get_prgname(), name, paths[1] ? " and the rest" : "", amount, unit, 10 * factor);
    return message;
}

/* Reading the start of a pipe would use it up. */
static bool add_size(const char *path, double *mebibytes)
{
    static const char magic[] = "SQLite";
    char start[sizeof magic] = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *mebibytes += status.st_size / MIB;
    ct_file_start(path, start, sizeof start - 1);
    return g_str_equal(start, magic);
}

void ct_budget_start(const char *const *paths)
{
    double size = 0;
    for (const char *const *path = paths; *path; path++)
        if (too_slow || !add_size(*path, &size))
            return;
    double factor = g_ascii_strtod(g_getenv(FACTOR_VARIABLE) ?: "", NULL);
    factor = factor > 0 ? factor : 1;
    Cost allowed = {factor * (BASE_SECONDS + SECONDS_PER_MIB * size),
                    factor * (BASE_MIB + MEMORY_PER_BYTE * size)};
    too_slow = refusal(paths, allowed.seconds, "s of CPU time", factor);
    too_large = refusal(paths, allowed.mebibytes, "MiB of memory", factor);
    /* Both figures outlast an exec, so they need not start at nothing. */
    Cost spent = cost_so_far();
    limit = (Cost){spent.seconds + allowed.seconds, spent.mebibytes + allowed.mebibytes};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = check, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){CHECK_INTERVAL, CHECK_INTERVAL}, NULL);
}
