/* Gives what was read from an older format the meaning that it has in the current one. Private to result/. */
#pragma once

#include "result/model.h"

/* For version 1. `rows` is indexed by id, and new text is kept in `strings`. */
void ct_upgrade_runs(GArray *rows, const GPtrArray *notes, GStringChunk *strings);
void ct_upgrade_events(GArray *rows, GPtrArray *notes);
void ct_upgrade_note(const char *note);
