/* Which of a result's functions and samples are spin-waiting. */
#pragma once

#include "phases/spin.h"
#include "result/reader.h"

typedef struct {
    CtResult *result;
    uint8_t *rules;     /* by function, plus one; 0 until it is asked for. Kept with the code */
    bool *was_spinning; /* by thread */
} CtSpinFinder;

CtSpinFinder ct_spin_finder(CtResult *result);
void ct_spin_finder_clear(CtSpinFinder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtSpinFinder, ct_spin_finder_clear)

/* CT_SPINS_IF_IT_PAUSES is settled, and never given. */
CtSpinRule ct_spin_finder_rule(CtSpinFinder *finder, CtId function);

static inline bool ct_spin_finder_spins(CtSpinFinder *finder, CtId function)
{
    return ct_spin_finder_rule(finder, function) == CT_SPINS_ALWAYS;
}

/* Whether a sample was taken while its thread was spin-waiting. One in the kernel or in a routine that
 * polling uses goes by its callers or, if they are not known, by the thread's last sample that left no doubt.
 * So it takes all the samples of one event, in order. */
bool ct_spin_finder_next_sample(CtSpinFinder *finder, const CtMeasurement *sample);

static inline bool ct_function_is_in_kernel(const CtResult *result, CtId function)
{
    return ct_result_module(result, ct_result_function(result, function)->module)->kind == CT_MODULE_KERNEL;
}
