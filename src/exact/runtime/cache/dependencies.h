/* The program's bytes that a translation was made from, so that it can be discarded when they change. */
#pragma once

#include "exact/runtime/base/system.h"

enum {
    CT_DEPENDENCY_LIMIT = 16,
};

typedef struct {
    uint64_t start;
    uint64_t end;
} CtDependency;

/* They may cover more than was added, but never less. */
typedef struct {
    CtDependency ranges[CT_DEPENDENCY_LIMIT];
    size_t count;
} CtDependencies;

void ct_dependencies_add(CtDependencies *dependencies, uint64_t start, uint64_t end);
