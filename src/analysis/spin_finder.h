/* Which of a result's functions are spin-waiting, worked out once for each. */
#pragma once

#include "result/reader.h"

typedef struct {
    CtResult *result;
    uint8_t *verdicts;
} CtSpinFinder;

CtSpinFinder ct_spin_finder(CtResult *result);
void ct_spin_finder_clear(CtSpinFinder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtSpinFinder, ct_spin_finder_clear)

bool ct_spin_finder_spins(CtSpinFinder *finder, CtId function);
