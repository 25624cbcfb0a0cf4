/* Appends to a log in the marker file. One thread at a time may write to each. */
#pragma once

#include "markers/marker_file.h"

/* It never waits. While there is no room, the log says CT_UNKNOWN_REGION. */
__attribute__((visibility("hidden"))) void ct_chunk_log_add(CtMarkerMemory *memory, CtChunkList *log,
                                                            uint64_t time, uint32_t value);
