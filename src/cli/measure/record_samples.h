/* `record` without --exact: samples what can be sampled and counts the rest, in as many runs as it takes. */
#pragma once

#include "cli/command.h"
#include "collect/sample/plan.h"
#include "collect/session/session.h"

/* As CtCommand's `run`. */
int ct_record_samples(const CtArguments *arguments, const CtSampling *sampling,
                      const CtSessionOptions *options, GError **error);
