/* Starts a command under the runtime, whose executable it keeps in a file in memory. */
#pragma once

#include "collect/target/launch.h"
#include "exact/protocol.h"

/* Fills in where that file is. The caller closes the descriptor `runtime` once no program will start. */
bool ct_executor_create_runtime(CtHandover *handover, GError **error);

/* `handover` must outlive it. */
CtExecutor ct_executor_for(CtHandover *handover);
