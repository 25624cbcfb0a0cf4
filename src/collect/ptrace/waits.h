/* What a blocked thread is waiting for, and where, from /proc. The thread is not disturbed. */
#pragma once

#include "collect/os/task.h"
#include "result/model.h"

typedef struct {
    CtState state; /* CT_STATE_NONE if it is not blocked */
    bool awaits_work;
    bool has_exited;
    uint64_t stack_pointer; /* these two are 0 without a debugger's rights */
    uint64_t pc;
} CtWait;

/* `call` is the text of the thread's file "syscall", or NULL if that could not be read. */
CtWait ct_wait_of(pid_t pid, pid_t tid, const char *call);
