/* clocktick's own words on standard error. Whatever a message quotes is made safe for the terminal. */
#pragma once

#include <glib.h>

/* "clocktick: TEXT", or "vtl: TEXT", and a line break. */
void ct_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* "clocktick: note: TEXT" for each string. */
void ct_say_notes(const GPtrArray *notes);
