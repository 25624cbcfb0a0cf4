/* Follows a jitdump file, as Linux specifies it in tools/perf/Documentation/jitdump-specification.txt. A
 * runtime makes one known by mapping it as code. */
#pragma once

#include "symbols/jit_owner.h"

typedef struct CtJitdump CtJitdump;

/* Whether the path ends in "jit-PID.dump". */
bool ct_jitdump_is_named(const char *path);

CtJitdump *ct_jitdump_new(const char *path);
void ct_jitdump_free(CtJitdump *dump);

/* Announces the functions that have been loaded or moved since the last call. */
void ct_jitdump_read(CtJitdump *dump, CtJitOwner *owner, CtAnnounce *announce, void *data);

/* Why it could not be read, as a note for the user; or NULL. The caller frees it. */
char *ct_jitdump_note(const CtJitdump *dump);
