/* The code that a JIT compiler announces, in a perf map or a jitdump file. */
#pragma once

#include "symbols/symbol.h"

typedef struct CtJit CtJit;
#include "symbols/jit_owner.h"

/* Takes `owner`. A forked process inherits the code of `parent`, which may be NULL and must outlive it. */
CtJit *ct_jit_new(CtJitOwner *owner, CtJit *parent);
void ct_jit_free(CtJit *jit);

/* Tells it of a mapping that is no binary, which may be its jitdump file. */
void ct_jit_notice_mapping(CtJit *jit, const char *path);

/* Reads what is new in its files, and gives the number of functions announced so far. */
uint32_t ct_jit_read(CtJit *jit);

/* Moves on to the code as it was at `time`, in nanoseconds since 1970, reading its files if that is due. */
void ct_jit_advance(CtJit *jit, int64_t time);

/* The function at `address` now or, failing that, the first announced there later. Its name lasts until the
 * next ct_jit_advance. */
bool ct_jit_find(CtJit *jit, uint64_t address, CtSymbol *function);

/* The function's code from the running process, or NULL if that is gone or may have been replaced. */
GBytes *ct_jit_code(CtJit *jit, const CtSymbol *function);

/* How to get names, if there are none; or NULL. The caller frees it. */
char *ct_jit_note(const CtJit *jit);
