/* The types that translated_code.h and its implementation both start from. */
#pragma once

#include "exact/counter_traits.h"
#include "exact/obstacles.h"
#include "exact/shared_memory.h"
#include "exact/translation.h"
#include "ingest/executed.h"

typedef struct CtTranslatedCode CtTranslatedCode;

typedef struct {
    CtSharedMemory *memory;
    CtExecuted *executed;
    const CtSessionParts *parts;
} CtTranslatedCodeServices;
