/* Makes the system calls that a ptrace stop would disturb, and exits with 1 if one misbehaves.
 * Usage: calls KIND MILLISECONDS, of CPU time; or calls setuid|busy-setuid COUNT. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    WORDS = 1 << 20,
    SIZE = WORDS * sizeof(unsigned)
};

static unsigned sent[WORDS], received[WORDS];
static long budget;
static int ends[2];
static volatile sig_atomic_t handled;

static int has_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 < budget;
}

static void expect(long found, long wanted)
{
    if (found == wanted)
        return;
    fprintf(stderr, "got %ld and not %ld (%s)\n", found, wanted, strerror(errno));
    exit(1);
}

/* Spends its time inside the call, looking through many events that turn out not to be ready. */
static void wait_for_events(void)
{
    int poller = epoll_create1(0);
    expect(pipe(ends), 0);
    for (int i = 0; i < 500; i++)
        epoll_ctl(poller, EPOLL_CTL_ADD, dup(ends[0]), &(struct epoll_event){.events = EPOLLIN});
    for (char byte = 0; has_time();) {
        expect(write(ends[1], &byte, 1) + read(ends[0], &byte, 1), 2);
        expect(epoll_wait(poller, &(struct epoll_event){0}, 1, 1), 0);
    }
}

static void wait_for_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    while (has_time())
        expect(sigtimedwait(&set, NULL, &(struct timespec){0, 1000}) < 0 ? errno : 0, EAGAIN);
}

static void count_signal(int number)
{
    handled += number == SIGUSR1;
}

static void take_signals(void)
{
    signal(SIGUSR1, count_signal);
    for (long raised = 1; has_time(); raised++) {
        raise(SIGUSR1);
        expect(handled, raised);
    }
}

static long receive_whole(void)
{
    static int turn;
    struct iovec pieces[] = {{received, 40}, {received + 10, SIZE - 40}};
    return turn++ % 2 ? recv(ends[0], received, SIZE, MSG_WAITALL)
                      : recvmsg(ends[0], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, MSG_WAITALL);
}

static void *check_stream(void *is_socket)
{
    for (;;) {
        long done = is_socket ? receive_whole() : 0;
        for (long part = 1; !is_socket && done < SIZE && part > 0; done += part)
            part = read(ends[0], (char *)received + done, SIZE - done);
        if (done == 0)
            return NULL;
        expect(done, SIZE);
        expect(memcmp(sent, received, SIZE), 0);
    }
}

/* Puts up with short counts, as long as they are true. */
static long write_patiently(void)
{
    long done = 0;
    for (long part = 1; done < SIZE && part > 0; done += part)
        part = write(ends[1], (char *)sent + done, SIZE - done);
    return done;
}

static int sent_file(void)
{
    static int file;
    if (!file) {
        file = open(".", O_TMPFILE | O_RDWR, 0600);
        expect(write(file, sent, SIZE), SIZE);
    }
    return file;
}

/* Asks for more than the pipe holds, which must not make it wait. */
static long splice_in_parts(void)
{
    static int middle[2];
    if (!middle[0]) {
        expect(pipe(middle), 0);
        fcntl(middle[0], F_SETPIPE_SZ, SIZE / 4);
    }
    for (off_t at = 0; at < SIZE;) {
        long part = sendfile(middle[1], sent_file(), &at, SIZE);
        expect(splice(middle[0], NULL, ends[1], NULL, SIZE, 0), part);
    }
    return SIZE;
}

static void send_stream(const char *kind)
{
    int is_socket = *kind == 's';
    expect(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends), 0);
    for (unsigned i = 0; i < WORDS; i++)
        sent[i] = i;
    pthread_t reader;
    pthread_create(&reader, NULL, check_stream, is_socket ? ends : NULL);
    struct iovec pieces[] = {{sent, 40}, {sent + 10, SIZE / 2 - 40}, {sent + WORDS / 2, SIZE / 2}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 3};
    while (has_time())
        expect(!strcmp(kind, "write")      ? write(ends[1], sent, SIZE)
               : !strcmp(kind, "patient")  ? write_patiently()
               : !strcmp(kind, "writev")   ? writev(ends[1], pieces, 3)
               : !strcmp(kind, "sendfile") ? sendfile(ends[1], sent_file(), &(off_t){0}, SIZE)
               : !strcmp(kind, "splice")   ? splice_in_parts()
               : !strcmp(kind, "send")     ? send(ends[1], sent, SIZE, 0)
                                           : sendmsg(ends[1], &message, 0),
               SIZE);
    close(ends[1]);
    pthread_join(reader, NULL);
}

static void count_alarm(int number)
{
    __atomic_fetch_add(&handled, number == SIGALRM, __ATOMIC_RELAXED);
}

/* Prints how often its handler ran. */
static void send_under_alarms(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm, .sa_flags = SA_RESTART}, NULL);
    ualarm(3000, 3000);
    send_stream("patient");
    signal(SIGALRM, SIG_IGN);
    printf("%d ", handled);
}

/* As Go does: short writes that may not wait, with other data just below the stack. */
static void send_without_waiting(void)
{
    enum {
        PIECES = 1024,
        GAP = 512,
        GUARDED = 8192
    };
    expect(pipe2(ends, O_NONBLOCK), 0);
    static struct iovec pieces[PIECES];
    for (int i = 0; i < PIECES; i++)
        pieces[i] = (struct iovec){sent, 4096};
    volatile char *below = (char *)__builtin_frame_address(0) - GAP - GUARDED;
    while (has_time()) {
        for (int i = 0; i < GUARDED; i += 8)
            below[i] = 1;
        long done = writev(ends[1], pieces, PIECES);
        for (int i = 0; i < GUARDED; i += 8)
            expect(below[i], 1);
        expect(read(ends[0], received, SIZE), done);
    }
}

static void read_devices(void)
{
    for (int device = open("/dev/urandom", O_RDONLY); has_time();) {
        expect(read(device, received, SIZE), SIZE);
        expect(getrandom(received, SIZE, 0), SIZE);
        expect(pread(device, received, SIZE, 0), SIZE);
        expect(readv(device, (struct iovec[]){{sent, SIZE}, {received, SIZE}}, 2), 2L * SIZE);
    }
}

static void copy_files(void)
{
    for (int copy = open(".", O_TMPFILE | O_RDWR, 0600); has_time(); lseek(copy, 0, SEEK_SET)) {
        expect(copy_file_range(sent_file(), &(off_t){0}, copy, NULL, SIZE, 0), SIZE);
        expect(sendfile(copy, sent_file(), &(off_t){0}, 2L * SIZE), SIZE);
        expect(lseek(copy, 0, SEEK_CUR), 2L * SIZE);
    }
}

/* ./privileged is a setuid copy of this program. Long arguments keep the kernel in the exec for long. */
static void execute_privileged(int works_first)
{
    static char word[100000];
    memset(word, 'x', sizeof word - 1);
    for (int i = 0; i < budget; i++) {
        int status = -1;
        if (fork() == 0) {
            while (works_first && clock() < CLOCKS_PER_SEC / 50)
                memset(sent, i, SIZE);
            _exit(execl("./privileged", "privileged", word, word, word, word, word, word, word, word, NULL));
        }
        wait(&status);
        expect(status, 0);
    }
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[0], "privileged"))
        return geteuid() == getuid() || argc != 9 || !getenv("PATH");
    if (argc != 3)
        return 2;
    budget = atol(argv[2]);
    if (!strcmp(argv[1], "epoll_wait"))
        wait_for_events();
    else if (!strcmp(argv[1], "sigtimedwait"))
        wait_for_signals();
    else if (!strcmp(argv[1], "signals"))
        take_signals();
    else if (!strcmp(argv[1], "alarms"))
        send_under_alarms();
    else if (!strcmp(argv[1], "nonblocking"))
        send_without_waiting();
    else if (!strcmp(argv[1], "random"))
        read_devices();
    else if (!strcmp(argv[1], "copy"))
        copy_files();
    else if (strstr(argv[1], "setuid"))
        execute_privileged(*argv[1] == 'b');
    else
        send_stream(argv[1]);
    puts("intact");
    return 0;
}
