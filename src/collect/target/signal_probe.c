#include "collect/target/signal_probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/os/signals.h"
#include "collect/os/task.h"

#define NAME "witness"

enum {
    STOPPED_POLL_MS = 100,
};

struct CtWitness {
    pid_t pid;
    int socket;
};

/* pkill and pidof must pick the witness when they pick the program, and not when they pick only the recorder.
 * So it gives up the recorder's name and executable, and keeps the program's command line. */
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

CtWitness *ct_witness_new(pid_t program, char *const *command, GError **error)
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
    CtWitness *witness = g_new(CtWitness, 1);
    *witness = (CtWitness){pid, sockets[0]};
    return witness;
}

void ct_witness_free(CtWitness *witness)
{
    if (waitpid(witness->pid, NULL, WNOHANG) == 0 && kill(witness->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
    if (witness->socket >= 0)
        close(witness->socket);
    g_free(witness);
}

pid_t ct_witness_pid(const CtWitness *witness)
{
    return witness->pid;
}

int ct_witness_fd(const CtWitness *witness)
{
    return witness->socket;
}

bool ct_witness_next(CtWitness *witness, siginfo_t *signal)
{
    ssize_t size = recv(witness->socket, signal, sizeof *signal, MSG_DONTWAIT);
    if (size == 0) {
        close(witness->socket);
        witness->socket = -1;
    }
    return size == sizeof *signal;
}

void ct_witness_await_program(CtWitness *witness)
{
    send(witness->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}
