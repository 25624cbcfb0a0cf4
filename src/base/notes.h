/* Warnings for the user, gathered in a GPtrArray of strings that the array owns. */
#pragma once

#include <glib.h>

GPtrArray *ct_notes_new(void);

/* Adds a note, unless the same text is already there. */
void ct_notes_add(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds each of `more`. */
void ct_notes_extend(GPtrArray *notes, const GPtrArray *more);
