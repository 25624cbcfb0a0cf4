/* Tells the runtime which functions are markers, as data/markers.ini lists them. */
#pragma once

#include "exact/shared_memory.h"

void ct_watch_markers(CtSharedMemory *memory);
