/* The little that the runtime needs of a C library. It can use neither the program's nor a copy, and it
 * leaves fs and the vector registers alone, except as simulation/vectors.h says. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#pragma GCC visibility push(hidden)

enum {
    CT_PAGE = 4096,
    CT_PATH_SIZE = 4096,
    CT_EXIT_FAILURE = 125,
};

#define CT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CT_ALIGN(value, unit) (((value) + (unit)-1) & ~((uint64_t)(unit)-1))
#define CT_PAGE_START(address) ((address) & ~(uint64_t)(CT_PAGE - 1))

/* Takes a number and up to six arguments, and gives the result or a negated errno. */
#define CT_SYSCALL(...) CT_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CT_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                                     \
    ct_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long ct_syscall(long number, long a, long b, long c, long d, long e, long f);

static inline bool ct_failed(long result)
{
    return (unsigned long)result > -(unsigned long)CT_PAGE;
}

#define CT_GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* A hash under `limit`, which spreads any run of evenly spaced keys nearly evenly. */
static inline uint32_t ct_spread(uint64_t key, uint32_t limit)
{
    return (key * CT_GOLDEN_RATIO >> 32) * limit >> 32;
}

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
size_t strlen(const char *text);

/* What follows `prefix` in `text`, or NULL. */
const char *ct_after_prefix(const char *text, const char *prefix);

/* What follows the last slash. */
const char *ct_base_name(const char *path);

/* Reads lower-case hex digits, and steps over the character that ends them. */
uint64_t ct_read_hex(const char **text);

/* These write a terminated string and return its end. */
char *ct_append(char *to, const char *text);
char *ct_append_number(char *to, uint64_t number, unsigned base);

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *ct_reserve(size_t size);

/* Moves a mapping, in place of whatever is at `to`. */
bool ct_move_pages(void *from, size_t size, void *to);

/* The soft limit on a resource. */
uint64_t ct_limit(int resource);

/* The file that a descriptor is open on, or "". `path` has CT_PATH_SIZE bytes. */
void ct_descriptor_path(int descriptor, char *path);

/* These fail where the kernel would give EFAULT. ct_write_program needs at least 8 bytes. */
bool ct_read_program(void *to, uint64_t from, size_t size);
bool ct_write_program(uint64_t to, const void *from, size_t size);
bool ct_read_program_string(char *to, uint64_t from, size_t size);

/* One lock guards all that threads share: the mappings, the cache, the journal and the list of threads. */
void ct_lock(void);
void ct_unlock(void);

uint64_t ct_now(void);
