/* A thread that this one holds in a ptrace stop: its registers, and the system call that the stop cut short.
 */
#pragma once

#include <sys/user.h>

#include "collect/records.h"

typedef struct {
    pid_t tid;
    int signal;    /* the one that it stopped to take, or 0 */
    uint64_t vdso; /* where its process's ends, or 0 */
    struct user_regs_struct registers;
} CtTracee;

/* Fills in the registers. False if it has been killed, or runs 32-bit code. */
bool ct_tracee_read(CtTracee *tracee);

/* The number of the system call that it is on its way out of, or -1. */
long ct_tracee_call(const CtTracee *tracee);

/* Sees to it that a call which the stop cut short goes on once the thread is let go, with no further help.
 * The registers are left as the program knows them. True if the call had done nothing but start to wait. */
bool ct_tracee_mend_call(CtTracee *tracee);

/* Fills in the sample's address and registers, which `values` holds, and returns the stack pointer. */
uint64_t ct_tracee_describe(const CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                            CtRecordSample *sample);

/* What the files for each architecture share. */
bool ct_tracee_write_registers(pid_t tid, const struct user_regs_struct *registers);
bool ct_tracee_peek(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Whether a handler is about to run, which would have cut the call short anyway. */
bool ct_tracee_has_signal_to_handle(const CtTracee *tracee);
