/* The families of system calls that syscalls.c hands on. Each gives the call's result, or CT_CALL_PASS to
 * have the program make it as it is. */
#pragma once

#include "exact/runtime/base/context.h"

#define CT_CALL_PASS INT64_MIN /* no call gives this */

typedef struct {
    long number;
    uint64_t arguments[6];
} CtSystemCall;

static inline long ct_call_make(const CtSystemCall *call)
{
    return ct_gate_syscall(call->number, call->arguments);
}

/* memory_calls.c: those that map, unmap or protect; and mlockall and munlockall. */
long ct_call_memory(CtSystemCall *call);
long ct_call_locking(const CtSystemCall *call);

/* file_calls.c: open and openat; the others that take a path; and write and pwrite64. */
long ct_call_open(CtSystemCall *call);
long ct_call_path(CtSystemCall *call);
long ct_call_write(const CtSystemCall *call);
