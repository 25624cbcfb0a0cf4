/* What one thread's live stack has been seen to hold. A read comes later than the sample that prompts it, so
 * a witness says what happens at some time: stacks_recovery.c decides what that proves. */
#pragma once

#include "ingest/ingest.h"
#include "symbols/unwind_callers.h"

enum {
    CT_MAX_STACK_DEPTH = 16384,
};

typedef struct CtWitnesses CtWitnesses;

/* A function at one depth of the stack. */
typedef struct {
    const CtRoutine *routine;
    uint64_t cfa;
    /* For an OpenMP region's body and the runtime's frames above it, that body; otherwise NULL. */
    const CtRoutine *region;
} CtActivation;

typedef struct {
    CtActivation callee;
    CtSite *caller;      /* the first that was seen */
    uint64_t caller_cfa; /* or 0 */
    bool function_varies;
    bool site_varies;
    bool caller_cfa_varies;
    bool is_settled; /* it has the only caller that there can be, whenever it is read */
    unsigned height; /* how many frames lie above the callee's, or 0 if not known */
    unsigned reads;
    int64_t read_at; /* monotonic microseconds */
} CtWitness;

/* What has been seen of a function at any depth. */
typedef struct {
    uint64_t frame_size; /* or 0 */
    bool frame_size_varies;
    uint64_t cfa; /* or 0 if it varies */
    bool is_root; /* `main`, a thread's start or a parallel region */
} CtHabit;

/* `unwinder` and `graph` must outlive it. */
CtWitnesses *ct_witnesses_new(CtUnwinder *unwinder, CtCallGraph *graph, CtArch arch, int32_t tid);
void ct_witnesses_free(CtWitnesses *witnesses);

/* Reads the live stack upwards from `frame`, which stands at `site`, for as far as it makes sense. False if
 * the system forbids the reading. `snapshot` stands in for as much of the stack as it holds. */
bool ct_witnesses_gather(CtWitnesses *witnesses, CtSpace *space, const CtRawSnapshot *snapshot, CtSite *site,
                         const CtUnwindFrame *frame);

/* These give NULL for what has not been seen. */
const CtWitness *ct_witnesses_find(const CtWitnesses *witnesses, const CtActivation *callee);
const CtHabit *ct_witnesses_habit(const CtWitnesses *witnesses, const CtRoutine *routine);

/* The stack pointer of the thread's outermost frame, or 0 if it has not been seen. */
uint64_t ct_witnesses_top(const CtWitnesses *witnesses);

/* Where the frames that last as long as the thread end, and the others begin; or 0. */
uint64_t ct_witnesses_base(const CtWitnesses *witnesses);

/* Whether the thread's own function, such as `main`, has been seen to call this and nothing else. */
bool ct_witnesses_is_trunk(const CtWitnesses *witnesses, const CtRoutine *routine);

guint ct_activation_hash(const void *activation);
gboolean ct_activation_equal(const void *left, const void *right);
