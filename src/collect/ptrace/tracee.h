/* Holds a thread in a ptrace stop for a moment, without the program being able to tell:
 *
 *     ct_tracee_seize(pid, tid);
 *     waitid(..., WSTOPPED | WNOWAIT | __WALL);     gives `stop`; again if ct_tracee_finish_exec
 *     tracee = ct_tracee_of(&stop);
 *     if (ct_tracee_read(&tracee))
 *         ct_tracee_resume_call(&tracee);             then look at it
 *     ct_tracee_release(&tracee);
 *
 * One thread makes all of these calls. If this process dies at any point, the thread runs on. */
#pragma once

#include <signal.h>
#include <sys/user.h>

#include "collect/perf/records.h"

typedef struct {
    pid_t tid;
    int signal; /* the one that it stopped to take, or 0 */
    struct user_regs_struct registers;
} CtTracee;

/* Asks a running thread to stop. False, with errno set, if it may not be traced. After an exec, its stop
 * comes as `pid`'s.
 *
 * Seizing waits for any exec in the process, and an exec waits for the tracer to see the end of the threads
 * that it has seized. So whoever seizes several must have an alarm ringing, which gives EINTR. */
bool ct_tracee_seize(pid_t pid, pid_t tid);

/* True if it has stopped inside an exec. It then stops again, at the new program's first instruction. */
bool ct_tracee_finish_exec(const siginfo_t *change);

CtTracee ct_tracee_of(const siginfo_t *stop);

/* False if it has been killed, and so has its end to report. */
bool ct_tracee_release(const CtTracee *tracee);

/* Fills in the registers. False if it has been killed, or runs 32-bit code. */
bool ct_tracee_read(CtTracee *tracee);

/* The number of the system call that it is on its way out of, or -1. */
long ct_tracee_call(const CtTracee *tracee);

/* Sees to it that a call which the stop disturbed is completed once the thread is let go, with no further
 * help. The registers are left as the program knows them. True if the call had done nothing but start to
 * wait. */
bool ct_tracee_resume_call(CtTracee *tracee);

/* Fills in the sample's address and registers, which `values` holds, and returns the stack pointer. */
uint64_t ct_tracee_describe(const CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                            CtRecordSample *sample);

/* What the files for each architecture share. */
enum {
    CT_CALL_ARGUMENTS = 6,
};

typedef struct {
    long number;
    uint64_t arguments[CT_CALL_ARGUMENTS];
} CtCall;

bool ct_tracee_write_registers(pid_t tid, const struct user_regs_struct *registers);
bool ct_tracee_peek(pid_t tid, uint64_t address, void *bytes, size_t size);
bool ct_tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size); /* whole words */

/* Where its process's vdso ends, or 0. */
uint64_t ct_tracee_vdso_end(pid_t tid);

/* Puts code, of whole words, in the vdso's padding. False if anything else is there. */
bool ct_tracee_install(pid_t tid, uint64_t address, const void *code, size_t size);

/* Whether a handler is about to run, which would have cut the call short anyway. */
bool ct_tracee_has_signal_to_handle(const CtTracee *tracee);
