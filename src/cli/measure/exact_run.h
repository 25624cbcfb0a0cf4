/* Runs a command under the translator, for `record --exact` and `isa`. */
#pragma once

#include "cli/command.h"
#include "collect/session/session.h"

/* --resolution. */
extern const CtOption ct_exact_options[];

typedef struct {
    int status; /* to exit with */
    bool saved; /* the result is whole, and at its path */
    double seconds;
    uint64_t instructions;
} CtExactOutcome;

/* Handles --dry-run and --multi-run too. `frequency` is that of the timer, or 0 for the default. Of the
 * observer in `options`, only `omits_stored_notes` counts. */
CtExactOutcome ct_run_exactly(const CtArguments *arguments, CtSessionOptions options, uint64_t frequency,
                              GError **error);
