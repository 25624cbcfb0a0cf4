/* The little that the agent needs of a C library. */
#pragma once

#include <clocktick.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#pragma GCC visibility push(hidden)

/* Takes a number and up to six arguments, and gives the result or a negated errno. */
#define CT_AGENT_CALL(...) CT_AGENT_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CT_AGENT_CALL_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    clocktick_system_call_(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

typedef struct {
    int (*read_clock)(clockid_t clock, struct timespec *time); /* the vdso's, or NULL */
    uint64_t program;                                          /* the same after a fork, but not an exec */
    int32_t pid;                                               /* when it was examined */
    long tid_offset; /* from the thread pointer to where the C library keeps the thread's id, or 0 */
} CtAgentProcess;

void ct_agent_examine(CtAgentProcess *process);

/* On the monotonic clock. */
uint64_t ct_agent_now(const CtAgentProcess *process);
int32_t ct_agent_tid(const CtAgentProcess *process);

bool ct_agent_texts_equal(const char *a, const char *b);

/* The compiler may call these. */
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);

#pragma GCC visibility pop
