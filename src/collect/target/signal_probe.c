#include "collect/target/signal_probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/os/signals.h"
#include "collect/os/task.h"

#define NAME "signal-probe"

enum {
    STOPPED_POLL_MS = 100,
};

struct CtSignalProbe {
    pid_t pid;
    int socket;
};

/* pkill and pidof must pick the signal probe when they pick the program, and not when they pick only the
 * recorder. So it gives up the recorder's name and executable, and keeps the program's command line. */
static void take_name(char *const *command)
{
    prctl(PR_SET_NAME, NAME);
    prctl(PR_SET_DUMPABLE, 0);
    g_autofree char *words = g_strjoinv(" ", (char **)command);
    g_autofree char *old = NULL;
    size_t size;
    if (!g_file_get_contents("/proc/self/cmdline", &old, &size, NULL) ||
        !g_str_equal(old, program_invocation_name))
        return;
    memset(program_invocation_name, 0, size);
    g_snprintf(program_invocation_name, size, NAME " %s", words);
}

/* The socket is its standard input. */
static void report_signals(pid_t recorder, pid_t program)
{
    struct pollfd waits[] = {{STDIN_FILENO, POLLIN}, {ct_signals_open(), POLLIN}};
    for (bool awaits_program = false;;) {
        poll(waits, G_N_ELEMENTS(waits), awaits_program ? STOPPED_POLL_MS : -1);
        for (siginfo_t signal; ct_signals_next(&signal);)
            if (signal.si_pid != getpid())
                send(STDIN_FILENO, &signal, sizeof signal, MSG_NOSIGNAL);
        char request;
        ssize_t size = recv(STDIN_FILENO, &request, sizeof request, MSG_DONTWAIT);
        if (size == 0 || (size < 0 && errno != EAGAIN))
            return;
        awaits_program |= size > 0;
        if (awaits_program && ct_task_state(program) != 'T') {
            kill(recorder, SIGCONT);
            awaits_program = false;
        }
    }
}

CtSignalProbe *ct_signal_probe_new(pid_t program, char *const *command, GError **error)
{
    int sockets[2];
    pid_t recorder = getpid();
    pid_t pid = ct_process_fork(command[0], sockets, error);
    if (pid < 0)
        return NULL;
    if (pid == 0) {
        dup2(sockets[1], STDIN_FILENO);
        closefrom(STDIN_FILENO + 1); /* it must not keep a pipe of the program's open */
        take_name(command);
        report_signals(recorder, program);
        _exit(0);
    }
    CtSignalProbe *signal_probe = g_new(CtSignalProbe, 1);
    *signal_probe = (CtSignalProbe){pid, sockets[0]};
    return signal_probe;
}

void ct_signal_probe_free(CtSignalProbe *signal_probe)
{
    if (waitpid(signal_probe->pid, NULL, WNOHANG) == 0 && kill(signal_probe->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(signal_probe->pid, NULL, 0));
    if (signal_probe->socket >= 0)
        close(signal_probe->socket);
    g_free(signal_probe);
}

pid_t ct_signal_probe_pid(const CtSignalProbe *signal_probe)
{
    return signal_probe->pid;
}

int ct_signal_probe_fd(const CtSignalProbe *signal_probe)
{
    return signal_probe->socket;
}

bool ct_signal_probe_next(CtSignalProbe *signal_probe, siginfo_t *signal)
{
    ssize_t size = recv(signal_probe->socket, signal, sizeof *signal, MSG_DONTWAIT);
    if (size == 0) {
        close(signal_probe->socket);
        signal_probe->socket = -1;
    }
    return size == sizeof *signal;
}

void ct_signal_probe_await_program(CtSignalProbe *signal_probe)
{
    send(signal_probe->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}
