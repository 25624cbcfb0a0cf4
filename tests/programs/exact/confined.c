/* Confines itself as its first argument says, then calls `step` 1,000 times in each of so many threads, which
 * are all alive at once. Then it executes the rest of its arguments, if any. Usage: confined HOW THREADS
 * [COMMAND...] */
#include "hazards/hazard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>

static pthread_barrier_t all_alive;

__attribute__((naked, noinline)) static void step(void)
{
    __asm__("ret");
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        ((void (*volatile)(void))step)();
    pthread_barrier_wait(&all_alive);
    return unused;
}

static long locked_kb(void)
{
    char text[4096] = "";
    assert(read(open("/proc/self/status", O_RDONLY), text, sizeof text - 1) > 0);
    return atol(strstr(text, "VmLck:") + strlen("VmLck:"));
}

static void lock_memory(void)
{
    assert(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    long before = locked_kb();
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    assert(before > 0 && mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
    printf("%ld\n", locked_kb() - before);
    printf("%d\n", mmap(NULL, 64 << 20, PROT_READ, flags, -1, 0) == MAP_FAILED ? errno : 0);
}

static void forbid_user_namespaces(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void confine(const char *how)
{
    if (strcmp(how, "mlockall") == 0)
        lock_memory();
    if (strcmp(how, "setuid") == 0)
        assert(setuid(23456) == 0);
    if (strcmp(how, "chroot") == 0)
        assert(unshare(CLONE_NEWUSER) == 0 && chroot(".") == 0);
    if (strcmp(how, "ipc") == 0)
        assert(unshare(CLONE_NEWUSER | CLONE_NEWIPC) == 0);
    if (strcmp(how, "no-namespaces") == 0)
        forbid_user_namespaces();
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "strict") == 0) {
        assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        syscall(SYS_exit, write(1, "strict\n", 7) != 7);
    }
}

int main(int count, char **arguments)
{
    confine(arguments[1]);
    int threads = atoi(arguments[2]);
    pthread_barrier_init(&all_alive, NULL, threads + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t ids[threads + 1];
    for (int i = 0; i < threads; i++)
        assert(pthread_create(&ids[i], &attributes, work, NULL) == 0);
    pthread_barrier_wait(&all_alive);
    for (int i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    puts("done");
    fflush(stdout);
    return count > 3 ? execv(arguments[3], arguments + 3) : 0;
}
