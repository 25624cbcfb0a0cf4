#include "hazard.h"

#include <sched.h>
#include <spawn.h>

static int cloned(void *value)
{
    return ++*(int *)value;
}

static void *forking_thread(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    assert(WEXITSTATUS(status_of(child)) == 3);
    return unused;
}

int main(void)
{
    static char stack[1 << 16];
    int value = 4;
    assert(WEXITSTATUS(status_of(clone(cloned, stack + sizeof stack, CLONE_VM | SIGCHLD, &value))) == 5);
    assert(WEXITSTATUS(status_of(clone(cloned, stack + sizeof stack, SIGCHLD, &value))) == 6 && value == 5);
    pthread_t thread;
    pthread_create(&thread, NULL, forking_thread, NULL);
    pthread_join(thread, NULL);

    char *command[] = {"sh", "-c", "exit 9", NULL};
    pid_t child = vfork(); /* NOLINT(bugprone-unsafe-functions) */
    if (child == 0)
        _exit(execv("/bin/sh", command));
    assert(WEXITSTATUS(status_of(child)) == 9);
    assert(posix_spawnp(&child, "sh", NULL, NULL, command, environ) == 0 &&
           WEXITSTATUS(status_of(child)) == 9);
    assert(posix_spawn(&child, "/no/such", NULL, NULL, command, environ) == ENOENT);
    assert(execv("/", command) == -1 && errno == EACCES);
}
