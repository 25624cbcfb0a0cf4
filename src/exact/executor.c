#include "exact/executor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#ifdef __x86_64__
extern const char runtime_start[] __asm__("_binary_src_exact_runtime_runtime_start");
extern const char runtime_end[] __asm__("_binary_src_exact_runtime_runtime_end");
#define RUNTIME_SIZE (runtime_end - runtime_start)
#else
static const char runtime_start[] = "";
#define RUNTIME_SIZE 0
#endif

static bool write_runtime(int descriptor, GError **error)
{
    ssize_t size = RUNTIME_SIZE;
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    if (limit.rlim_max < (rlim_t)size)
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "--exact runs its translator from a file of %zd kB, which the limit on file size "
                       "(ulimit -f) forbids.",
                       size / 1024 + 1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    bool is_written = (write(descriptor, runtime_start, size) == size &&
                       fcntl(descriptor, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
                      ct_fail_errno(error, "--exact cannot write its translator to a file in memory");
    setrlimit(RLIMIT_FSIZE, &limit);
    return is_written;
}

static bool check_executable(int descriptor, struct stat *status, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    if (stat(path, status) != 0)
        return ct_fail_errno(error, "--exact needs /proc, but cannot read %s", path);
    return access(path, X_OK) == 0 ||
           ct_fail(error, CT_ERROR_UNAVAILABLE,
                   "--exact runs its translator from a file in memory, which this system forbids. An "
                   "administrator can allow it with: sysctl vm.memfd_noexec=0");
}

bool ct_executor_create_runtime(CtHandover *handover, GError **error)
{
    if (RUNTIME_SIZE == 0)
        return ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "--exact needs x86-64, as it translates that machine code. Here, sample instead: leave "
            "--exact out.");
    int descriptor = memfd_create(CT_RUNTIME_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor < 0)
        return ct_fail_errno(error, "--exact cannot create a file in memory (memfd_create)");
    struct stat status;
    if (!check_executable(descriptor, &status, error) || !write_runtime(descriptor, error)) {
        close(descriptor);
        return false;
    }
    handover->recorder = getpid();
    handover->runtime = descriptor;
    handover->runtime_device = status.st_dev;
    handover->runtime_inode = status.st_ino;
    return true;
}

static char *handover_variable(const CtHandover *handover, const char *path)
{
    GString *text = g_string_new(CT_HANDOVER_PREFIX);
    for (size_t i = 0; i < sizeof *handover / sizeof(uint64_t); i++)
        g_string_append_printf(text, "%" PRIx64 ",",
                               G_STRUCT_MEMBER(uint64_t, handover, i * sizeof(uint64_t)));
    return g_string_free(g_string_append(text, path), false);
}

static void execute(char *const *command, int report, void *data)
{
    g_autofree char *path =
        strchr(command[0], '/') ? g_strdup(command[0]) : g_find_program_in_path(command[0]);
    if (!path) {
        errno = ENOENT;
        return;
    }
    CtHandover *handover = data;
    handover->report = report;
    g_autofree char *variable = handover_variable(handover, path);
    size_t count = environ ? g_strv_length(environ) : 0;
    g_autofree char **environment = g_new0(char *, count + 2);
    for (size_t i = 0; i < count; i++)
        environment[i] = environ[i];
    environment[count] = variable;
    fcntl(report, F_SETFD, 0);
    fexecve((int)handover->runtime, command, environment);
}

CtExecutor ct_executor_for(CtHandover *handover)
{
    return (CtExecutor){execute, handover};
}
