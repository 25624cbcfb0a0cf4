/* Follows execve, by executing the runtime again and handing it the program. */
#pragma once

#include "exact/runtime/base/context.h"

/* The arguments of execveat, as addresses in the program. */
typedef struct {
    int directory;
    uint64_t path;
    uint64_t arguments;
    uint64_t environment;
    int flags;
    int report; /* as in CtHandover */
} CtExec;

/* Returns a negated errno, or 0 if the call should go to the kernel as it is: either it will fail there, with
 * the proper error, or the recorder has been told why the program will run natively. */
long ct_exec(CtContext *context, const CtExec *exec);

/* Hands it to the kernel, with the signal mask `mask`. Returns only on failure, with a negated errno. */
long ct_exec_natively(const CtExec *exec, uint64_t mask);

/* Tells the recorder that the thread is about to execute `path` natively. */
void ct_exec_excuse(CtContext *context, const char *path, CtObstacle obstacle);
