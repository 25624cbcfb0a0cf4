/* An event that is ready for perf_event_open. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "result/model.h"

enum {
    CT_ZERO_SKID = 2,    /* the precise_ip that names the very instruction */
    CT_MOST_PRECISE = 3, /* also spreads the samples evenly, but on one or two counters only */
};

/* One event on one PMU. A name that several PMUs serve (the core types of a hybrid CPU, the boxes of an
 * uncore) gives one of these for each, all with that name. */
typedef struct {
    char *name;     /* as typed, or what name= says */
    char *pmu;      /* as sysfs names it: "cpu", "software", "tracepoint", "uncore_imc_0" */
    char *encoding; /* in perf's terms: "cpu/config=0x3c/u" */
    /* What to count: size, type, the configs, the breakpoint, the exclude bits, precise_ip, pinned and
     * exclusive. How to sample it is left to the caller. */
    struct perf_event_attr attr;
    GArray *cpus; /* of int: the only CPUs to open it on; NULL for any */
    /* 0 outside braces. Otherwise the events with this number are one group: they are adjacent in the list,
     * and the first leads. */
    unsigned group;
    uint64_t period;    /* its own sample-after value, or 0 */
    uint64_t frequency; /* its own samples a second, or 0 */
    char *unit;         /* of count x scale: "ns", "MiB", "events" */
    double scale;
    uint64_t counters;         /* a bit for each general counter that can count it; 0 if any can */
    char *note;                /* what the user should know of how the name was understood, or NULL */
    CtSkid skid;               /* with attr.precise_ip as it stands */
    unsigned sought_precision; /* sample it at the highest precise_ip up to this that opens */
    bool can_sample;           /* false for an uncore, msr and their like, which only count */
    bool is_core;              /* needs the processor's own counters, which a virtual machine may lack */
    bool is_uncore;            /* counts for a whole socket, on each of `cpus`, and never for one task */
    bool is_occasional;        /* a tracepoint or breakpoint: sample every one, unless told otherwise */
    bool has_privilege;        /* u, k or h was given, so the exclude bits are the user's choice */
    bool has_precise_mode;     /* by its table */
    bool reads_group;          /* S: only the leader samples, and each sample reads the whole group */
    bool is_weak;              /* W: if the group does not open, its events may be opened singly */
} CtEventSpec;

/* Why an event without `can_sample` cannot be sampled, and the command that counts it. The caller frees it.
 */
char *ct_event_spec_why_not_sampled(const CtEventSpec *spec);

/* Of an event on the processor's own counters, by its precise_ip. */
CtSkid ct_core_event_skid(const struct perf_event_attr *attr);

/* cpu-clock and task-clock, whose periods are nanoseconds. */
bool ct_event_is_timer(const struct perf_event_attr *attr);

/* Whether an event takes one of a PMU's few counters. */
static inline bool ct_spec_needs_counter(const CtEventSpec *spec)
{
    return spec->is_core || spec->is_uncore;
}

enum {
    CT_SLOTS_CONFIG = 0x400, /* Linux's code for `slots` */
};

/* From Ice Lake on, Intel's top-down events are fractions of `slots`, and count only in a group it leads. */
bool ct_spec_is_slots(const CtEventSpec *spec);

bool ct_spec_is_slots_fraction(const CtEventSpec *spec);
