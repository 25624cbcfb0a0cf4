/* What the kernel's own accounts say that a target has used. Reading them needs no privilege. */
#pragma once

#include "collect/target/target.h"

#include <stdint.h>

typedef enum {
    CT_USAGE_CPU_TIME, /* nanoseconds */
    CT_USAGE_RESIDENT, /* bytes, just now */
    CT_USAGE_FAULTS,
    CT_USAGE_SWITCHES,
    CT_USAGE_READ,
    CT_USAGE_WRITTEN,
    CT_USAGE_KERNEL_TIME, /* the part of the CPU time that was in the kernel */
    CT_USAGE_READY_TIME,  /* nanoseconds that threads spent waiting for a CPU */
    CT_USAGE_COUNT,
} CtUsageKind;

/* Running totals, from no particular zero. One may dip while a child passes into its parent's account. */
typedef struct {
    int64_t values[CT_USAGE_COUNT];
    bool is_missing[CT_USAGE_COUNT];
    int64_t watched_time;  /* the part of the CPU time whose context switches were seen */
    int64_t late_switches; /* those of threads that ended between readings, known once a command has exited */
} CtUsage;

/* Of a target of CPUs. */
CtUsage ct_usage_of_cpus(const CtTarget *target);

/* Follows any other target, and the children that it starts. One thread at a time may call. */
typedef struct CtUsageTree CtUsageTree;

/* `launched` is the process of a command, which must not be reaped before the last reading. */
CtUsageTree *ct_usage_tree_new(const CtTarget *target, pid_t launched);
void ct_usage_tree_free(CtUsageTree *tree);

CtUsage ct_usage_tree_read(CtUsageTree *tree, bool last);
