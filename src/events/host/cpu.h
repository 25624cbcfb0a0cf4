/* Which processor this is. CLOCKTICK_CPUID in the environment stands in for the real id. */
#pragma once

#include <glib.h>

typedef struct {
    /* As the kernel's event tables spell it: "GenuineIntel-6-3A-9", or Arm's MIDR, "0x00000000410fd0c0".
     * "unknown" if it cannot be read. */
    char *id;
    char *name; /* for people: "AMD EPYC 9654" */
} CtCpu;

CtCpu *ct_cpu_identify(void);
void ct_cpu_free(CtCpu *cpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCpu, ct_cpu_free)
