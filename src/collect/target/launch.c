#include "collect/target/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/os/limits.h"
#include "collect/os/process.h"
#include "collect/os/signals.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
    GRACE_MICROSECONDS = 3 * G_USEC_PER_SEC,
    GRACE_STEP_MICROSECONDS = 5000,
};

struct CtLaunch {
    const char *program;
    pid_t pid;
    int gate; /* a byte out releases the child; back comes an errno, or nothing once exec has closed it */
    int status;
    int fatal_signal;
};

G_GNUC_NORETURN static void wait_then_exec(int gate, char *const *command, CtExecutor executor)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof go)) == sizeof go) {
        if (executor.execute)
            executor.execute(command, gate, executor.data);
        else
            execvp(command[0], command);
        int failure = errno;
        send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

CtLaunch *ct_launch_new(char *const *command, const GPtrArray *variables, CtExecutor executor, GError **error)
{
    int gates[2];
    pid_t pid = ct_process_fork(command[0], gates, error);
    if (pid < 0)
        return NULL;
    if (pid == 0) {
        ct_signals_restore();
        ct_limits_restore();
        for (guint i = 0; i < variables->len; i++)
            putenv(variables->pdata[i]);
        wait_then_exec(gates[1], command, executor);
    }
    CtLaunch *launch = g_new(CtLaunch, 1);
    *launch = (CtLaunch){.program = command[0], .pid = pid, .gate = gates[0], .status = -1};
    return launch;
}

CtLaunch *ct_launch_adopt(pid_t pid)
{
    if (waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT | WNOHANG) != 0)
        return NULL;
    return g_memdup2(&(CtLaunch){.pid = pid, .gate = -1, .status = -1}, sizeof(CtLaunch));
}

/* Leaves it a zombie, so that the OS counters can still read its totals. */
static void await_exit(CtLaunch *launch, int flags)
{
    siginfo_t exit = {0};
    while (launch->status < 0 &&
           TEMP_FAILURE_RETRY(waitid(P_PID, launch->pid, &exit, WEXITED | WNOWAIT | flags)) == 0 &&
           exit.si_pid) {
        if (exit.si_code != CLD_TRAPPED) { /* as it is while the ptrace sampler reads it */
            launch->fatal_signal = exit.si_code == CLD_EXITED ? 0 : exit.si_status;
            launch->status = exit.si_status + (launch->fatal_signal ? STATUS_SIGNALLED : 0);
        } else if (flags & WNOHANG) {
            return;
        }
    }
}

void ct_launch_free(CtLaunch *launch)
{
    if (launch->gate >= 0) {
        close(launch->gate);
        await_exit(launch, 0);
    }
    waitpid(launch->pid, NULL, WNOHANG);
    g_free(launch);
}

pid_t ct_launch_pid(const CtLaunch *launch)
{
    return launch->pid;
}

static bool exists_in_path(const char *program)
{
    const char *path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", 0);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(*folder, program, NULL);
        if (g_file_test(file, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

/* Why `program` could not be run, given the errno of its exec. Returns the shell's status for that. */
static int explain_failed_exec(const char *program, int failure, GError **error)
{
    g_autofree char *found = g_find_program_in_path(program);
    bool searched = !strchr(program, '/');
    /* The search also ends in EACCES if a directory in PATH is closed to this user. */
    if (failure == EACCES && searched && !exists_in_path(program))
        failure = ENOENT;
    const char *cause = g_strerror(failure);
    if (failure == ENOENT && found)
        cause = "the interpreter on its #! line, or its dynamic loader, does not exist";
    else if (failure == ENOENT && searched && g_file_test(program, G_FILE_TEST_IS_REGULAR))
        cause = "command not found in PATH. To run the one in this directory, put ./ before its name";
    else if (failure == ENOENT && strpbrk(program, " |;<>"))
        cause = "no program has that whole name. Give its arguments as separate words, or a shell's command "
                "line as: sh -c 'COMMAND'";
    else if (failure == ENOENT && program[strcspn(program, "=/")] == '=')
        cause =
            "it sets a variable, which only a shell does. Put it before 'clocktick', or put 'env' before it";
    else if (failure == ENOENT && searched)
        cause = "command not found in PATH";
    else if (failure == EACCES && g_file_test(program, G_FILE_TEST_IS_DIR))
        cause = "it is a directory";
    else if (failure == EACCES)
        cause = "permission denied. It must be executable (chmod +x), on a file system without noexec";
    ct_fail(error, CT_ERROR_INPUT, "cannot run '%s': %s", program, cause);
    return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool ct_launch_release(CtLaunch *launch, GError **error)
{
    int failure = 0;
    send(launch->gate, "", 1, MSG_NOSIGNAL);
    bool failed = TEMP_FAILURE_RETRY(read(launch->gate, &failure, sizeof failure)) == sizeof failure;
    close(launch->gate);
    launch->gate = -1;
    if (failed) {
        await_exit(launch, 0);
        launch->status = explain_failed_exec(launch->program, failure, error);
    }
    return !failed;
}

int ct_launch_status(CtLaunch *launch)
{
    await_exit(launch, WNOHANG);
    return launch->status;
}

int ct_launch_fatal_signal(const CtLaunch *launch)
{
    return launch->fatal_signal;
}

/* Returns how many of them were still there. Signal 0 only counts. */
static unsigned signal_family(const GArray *family, int number)
{
    unsigned alive = 0;
    for (guint i = 0; i < family->len; i++) {
        const CtProcess *process = &g_array_index(family, CtProcess, i);
        alive += ct_process_is_running(process) && kill(process->id, number) == 0;
    }
    return alive;
}

void ct_launch_terminate(CtLaunch *launch)
{
    if (ct_launch_status(launch) >= 0)
        return;
    /* The program shares our process group, to keep the terminal, so its family is found by descent. */
    g_autoptr(GArray) family = ct_process_family(launch->pid);
    signal_family(family, SIGTERM);
    signal_family(family, SIGCONT);
    int64_t deadline = g_get_monotonic_time() + GRACE_MICROSECONDS;
    while (signal_family(family, 0) > 0 && g_get_monotonic_time() < deadline)
        g_usleep(GRACE_STEP_MICROSECONDS);
    g_autoptr(GArray) newcomers = ct_process_family(launch->pid);
    signal_family(family, SIGKILL);
    signal_family(newcomers, SIGKILL);
    if (kill(launch->pid, SIGKILL) == 0)
        await_exit(launch, 0);
}

off_t ct_input_position(void)
{
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    return is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
}

void ct_input_rewind(off_t position)
{
    if (position >= 0)
        lseek(STDIN_FILENO, position, SEEK_SET);
}
