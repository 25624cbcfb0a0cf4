#include "exact/runtime/base/system.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

void *memcpy(void *to, const void *from, size_t size)
{
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, (const char *)from + at, sizeof word);
        __builtin_memcpy((char *)to + at, &word, sizeof word);
    }
    for (; at < size; at++)
        ((char *)to)[at] = ((const char *)from)[at];
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if (to < from)
        return memcpy(to, from, size);
    while (size--)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    void *at = to;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(value) : "memory");
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *ct_after_prefix(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

const char *ct_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

uint64_t ct_read_hex(const char **text)
{
    for (uint64_t number = 0;;) {
        char digit = *(*text)++;
        if (digit >= '0' && digit <= '9')
            number = number * 16 + digit - '0';
        else if (digit >= 'a' && digit <= 'f')
            number = number * 16 + digit - 'a' + 10;
        else
            return number;
    }
}

char *ct_append(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

char *ct_append_number(char *to, uint64_t number, unsigned base)
{
    size_t length = 1;
    for (uint64_t rest = number; rest >= base; rest /= base)
        length++;
    for (size_t at = length; at--; number /= base)
        to[at] = "0123456789abcdef"[number % base];
    to[length] = '\0';
    return to + length;
}

void *ct_reserve(size_t size)
{
    long address = CT_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return ct_failed(address) ? NULL : (void *)address;
}

bool ct_move_pages(void *from, size_t size, void *to)
{
    return !ct_failed(CT_SYSCALL(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

uint64_t ct_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY};
    CT_SYSCALL(SYS_prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

void ct_descriptor_path(int descriptor, char *path)
{
    char link[sizeof "/proc/thread-self/fd/2147483647"];
    ct_append_number(ct_append(link, "/proc/thread-self/fd/"), descriptor, 10);
    long length = CT_SYSCALL(SYS_readlink, link, path, CT_PATH_SIZE - 1);
    path[CT_MAX(length, 0)] = '\0';
}

/* The kernel fetches the signal set before it notices that the request makes no sense. */
static bool is_readable(uint64_t address)
{
    uint64_t word = address & ~(sizeof word - 1);
    return word && CT_SYSCALL(SYS_rt_sigprocmask, -1, word, 0, sizeof word) != -EFAULT;
}

bool ct_read_program(void *to, uint64_t from, size_t size)
{
    if (!is_readable(from) ||
        (CT_PAGE_START(from) != CT_PAGE_START(from + size - 1) && !is_readable(from + size - 1)))
        return false;
    memcpy(to, (const void *)from, size);
    return true;
}

static bool is_writable(uint64_t address)
{
    return address && CT_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, address, sizeof(uint64_t)) == 0;
}

bool ct_write_program(uint64_t to, const void *from, size_t size)
{
    if (!is_writable(to) || !is_writable(to + size - sizeof(uint64_t)))
        return false;
    memcpy((void *)to, from, size);
    return true;
}

bool ct_read_program_string(char *to, uint64_t from, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if ((at == 0 || (from + at) % CT_PAGE == 0) && !is_readable(from + at))
            return false;
        to[at] = *(const char *)(from + at);
        if (!to[at])
            return true;
    }
    return false;
}

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED,
};

static int lock;

void ct_lock(void)
{
    int expected = UNLOCKED;
    if (__atomic_compare_exchange_n(&lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
        CT_SYSCALL(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void ct_unlock(void)
{
    if (__atomic_exchange_n(&lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        CT_SYSCALL(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
}

uint64_t ct_now(void)
{
    struct timespec now = {0};
    CT_SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}
