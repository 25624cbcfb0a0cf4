#include "hazard.h"

#include <sched.h>

/* The C library must cope with the refusal. */
int main(void)
{
    assert(sched_getcpu() >= 0 && syscall(SYS_rseq, NULL, 0, 0, 0) == -1);
}
