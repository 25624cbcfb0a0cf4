/* A function of an image. */
#pragma once

#include "result/model.h"

typedef struct {
    uint64_t start;
    uint64_t size;
    const char *name; /* as the linker knows it, or NULL */
    CtFunctionKind kind;
    uint32_t generation;
} CtSymbol;
