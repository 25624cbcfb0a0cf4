/* What a result says of a run before it starts: the command, the machine and the rank. */
#pragma once

#include "collect/target/target.h"
#include "result/model.h"

/* Its texts are kept in `strings`. */
CtRun ct_describe_run(const CtTarget *target, GStringChunk *strings);
