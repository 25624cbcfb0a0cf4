/* Markers for the clocktick profiler, in C and C++. There is nothing to link, and without the profiler they
 * do nothing. See 'clocktick help regions'. This file is under the MIT licence; copy it into your project
 * freely.
 *
 *     clocktick_begin("step");     the calling thread enters a region. Regions nest
 *     clocktick_end("step");
 *     clocktick_pause();           nothing is collected, from any thread, until
 *     clocktick_resume();
 *
 * Names need last only for the call. Any thread may call, and errno is left alone. Defining CLOCKTICK_DISABLE
 * leaves the markers out of the program. */
#ifndef CLOCKTICK_H
#define CLOCKTICK_H

#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__) &&                                          \
    (defined(__x86_64__) || defined(__aarch64__)) && !defined(CLOCKTICK_DISABLE)

/* The rest is not for programs to call. The first marker looks among the process's ancestors for a recorder.
 * That holds a file in memory with the code for all the markers, so this header fits every later version. */
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

struct clocktick_agent_ {
    void (*mark)(struct clocktick_agent_ *agent, int action, const char *name, long length);
};

#define CLOCKTICK_ABSENT_ ((struct clocktick_agent_ *)1)

/* One for each program or shared library. It is null until the first marker. */
extern struct clocktick_agent_ *clocktick_found_;
__attribute__((weak, visibility("hidden"))) struct clocktick_agent_ *clocktick_found_;

#ifdef __x86_64__
#define CLOCKTICK_CALL_(x86_64, aarch64) x86_64
#else
#define CLOCKTICK_CALL_(x86_64, aarch64) aarch64
#endif

static __inline__ long clocktick_system_call_(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                         : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ __volatile__("svc 0"
                         : "+r"(x0)
                         : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                         : "memory");
    return x0;
#endif
}

static __inline__ long clocktick_open_(const char *path, long access)
{
    const long current_folder = -100, close_on_exec = 02000000;
    return clocktick_system_call_(CLOCKTICK_CALL_(257, 56), current_folder, (long)path,
                                  access | close_on_exec, 0, 0, 0);
}

static __inline__ void clocktick_close_(long file)
{
    clocktick_system_call_(CLOCKTICK_CALL_(3, 57), file, 0, 0, 0, 0, 0);
}

/* What follows `prefix` in `text`, or null. */
static __inline__ const char *clocktick_after_(const char *text, const char *prefix)
{
    for (; *prefix; prefix++)
        if (*text++ != *prefix)
            return 0;
    return text;
}

/* Copies up to the end of a line, but no more than 47 bytes, and returns the end of the copy. */
static __inline__ char *clocktick_copy_(char *to, const char *from)
{
    int left;
    for (left = 47; left > 0 && *from && *from != '\n'; left--)
        *to++ = *from++;
    *to = 0;
    return to;
}

/* Gives a process's user ids and replaces it with its parent, all as /proc spells them. */
static __inline__ int clocktick_read_status_(char *process, char *users)
{
    char path[128], status[512] = {0};
    const char *at, *value;
    long file;
    clocktick_copy_(clocktick_copy_(clocktick_copy_(path, "/proc/"), process), "/status");
    file = clocktick_open_(path, 0);
    if (file < 0)
        return 0;
    clocktick_system_call_(CLOCKTICK_CALL_(0, 63), file, (long)status, sizeof status - 1, 0, 0, 0);
    clocktick_close_(file);
    *process = 0;
    for (at = status; *at; at++) {
        if (*at == '\n' && (value = clocktick_after_(at, "\nPPid:\t")) != 0)
            clocktick_copy_(process, value);
        if (*at == '\n' && (value = clocktick_after_(at, "\nUid:\t")) != 0) {
            clocktick_copy_(clocktick_copy_(users, value), ";");
            return 1;
        }
    }
    return 0;
}

/* A recorder holds its file as one of the descriptors 50 to 53. Negative if the process is none. */
static __inline__ long clocktick_open_file_of_(const char *process)
{
    char path[128];
    char *end = clocktick_copy_(clocktick_copy_(clocktick_copy_(path, "/proc/"), process), "/fd/50");
    for (; end[-1] <= '3'; end[-1]++) {
        char link[32] = {0};
        clocktick_system_call_(CLOCKTICK_CALL_(267, 78), -100, (long)path, (long)link, sizeof link - 1, 0, 0);
        if (clocktick_after_(link, "/memfd:clocktick-markers "))
            return clocktick_open_(path, 2);
    }
    return -1;
}

/* Its code will run here, so a privileged process takes none, and the search stops at another user's. */
static __inline__ long clocktick_find_file_(void)
{
    char process[48] = "self", ancestor[48], own_users[96], users[96];
    const long get_dumpable = 3;
    long file = -1;
    if (clocktick_system_call_(CLOCKTICK_CALL_(157, 167), get_dumpable, 0, 0, 0, 0, 0) != 1 ||
        !clocktick_read_status_(process, own_users))
        return -1;
    while (file < 0) {
        clocktick_copy_(ancestor, process);
        if (!clocktick_read_status_(process, users) || !clocktick_after_(users, own_users))
            return -1;
        file = clocktick_open_file_of_(ancestor);
    }
    return file;
}

/* The file starts as ELF does, and its entry point sets clocktick_found_. */
static __attribute__((noinline, cold, unused)) struct clocktick_agent_ *clocktick_attach_(void)
{
    typedef void clocktick_entry_(int file, struct clocktick_agent_ **found);
    const long code_size = 65536, read_and_execute = 5, private_copy = 2, entry_word = 3;
    struct clocktick_agent_ *none = 0;
    long file = clocktick_find_file_();
    if (file >= 0) {
        long code = clocktick_system_call_(CLOCKTICK_CALL_(9, 222), 0, code_size, read_and_execute,
                                           private_copy, file, 0);
        if (code > 0)
            ((clocktick_entry_ *)(code + ((const long *)code)[entry_word]))((int)file, &clocktick_found_);
        clocktick_close_(file);
    }
    __atomic_compare_exchange_n(&clocktick_found_, &none, CLOCKTICK_ABSENT_, 0, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return __atomic_load_n(&clocktick_found_, __ATOMIC_ACQUIRE);
}

static __inline__ void clocktick_mark_(int action, const char *name)
{
    struct clocktick_agent_ *agent = __atomic_load_n(&clocktick_found_, __ATOMIC_ACQUIRE);
    if (__builtin_expect(agent == CLOCKTICK_ABSENT_, 1))
        return;
    if (!agent)
        agent = clocktick_attach_();
    if (agent != CLOCKTICK_ABSENT_)
        agent->mark(agent, action, name, -1);
}

#ifdef __cplusplus
}
#endif

#else
#define clocktick_mark_(action, name) ((void)(name))
#endif

#ifdef __GNUC__
#define CLOCKTICK_INLINE_ __inline__
#else
#define CLOCKTICK_INLINE_ inline
#endif

static CLOCKTICK_INLINE_ void clocktick_begin(const char *name)
{
    clocktick_mark_(1, name);
}

static CLOCKTICK_INLINE_ void clocktick_end(const char *name)
{
    clocktick_mark_(2, name);
}

static CLOCKTICK_INLINE_ void clocktick_pause(void)
{
    clocktick_mark_(3, "");
}

static CLOCKTICK_INLINE_ void clocktick_resume(void)
{
    clocktick_mark_(4, "");
}

#endif
