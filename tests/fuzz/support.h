/* What the fuzz targets share. A target aborts if the code under test breaks a promise of its header. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in the target's scratch folder, whose own folder exists. Never freed. */
const char *fuzz_path(const char *name);

/* Writes that file, and gives its path. */
const char *fuzz_write(const char *name, const void *data, size_t size);

/* The input up to the next `separator`, which is passed over, or to its end. */
CtCursor fuzz_take_piece(CtCursor *input, const char *separator);

/* A failure must come with a message, and a success without one. Frees it, and returns `succeeded`. */
bool fuzz_check(bool succeeded, GError **error);

/* Runs a command of clocktick's in this process. False if it refuses. */
bool fuzz_command(const char *format, ...) G_GNUC_PRINTF(1, 2);
