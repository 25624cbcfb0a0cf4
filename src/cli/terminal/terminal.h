/* What the user's terminal can show. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define CT_ERASE_TO_END "\033[K"
#define CT_SAVE_CURSOR "\0337"
#define CT_RESTORE_CURSOR "\0338"

/* 0 if `out` is no terminal, or one that does not know. */
unsigned ct_terminal_width(FILE *out);

/* Not with NO_COLOR or TERM=dumb. */
bool ct_terminal_has_colour(FILE *out);

/* Whether standard error may be drawn on: not a file or a pipe, and not the shell's prompt from a background
 * job. */
bool ct_terminal_takes_progress(void);
