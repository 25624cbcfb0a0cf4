/* The code that a JIT compiler announces in /tmp/perf-PID.map, a line for each function: "START SIZE NAME".
 */
#pragma once

#include "symbols/image.h"

/* `path` is the map's under `root`, as for ct_file_open. A map that is older than the process is another's,
 * and is ignored. A forked process inherits the code of `parent`, which may be NULL and must outlive it. */
CtJit *ct_jit_new(int32_t pid, const char *root, const char *path, CtJit *parent);
void ct_jit_free(CtJit *jit);

/* Reads what has been added to the map, and gives the number of functions announced so far. */
uint32_t ct_jit_read(CtJit *jit);

/* Moves on to the code as it was at `time`, in nanoseconds since 1970, reading the map if that is due. */
void ct_jit_advance(CtJit *jit, int64_t time);

/* The function at `address` now or, failing that, the first announced there later. Its name lasts until the
 * next ct_jit_advance. */
bool ct_jit_find(CtJit *jit, uint64_t address, CtSymbol *function);

/* The function's code from the running process, or NULL if that is gone or may have been replaced. */
GBytes *ct_jit_code(CtJit *jit, const CtSymbol *function);

/* How to get names, if there are none; or NULL. The caller frees it. */
char *ct_jit_note(const CtJit *jit);
