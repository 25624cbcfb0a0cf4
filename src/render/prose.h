/* The words around a table in text: its title, how each column was obtained, and the notes. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "render/style.h"

/* The table's title, then a line for each column that says how it was obtained. */
void ct_render_text_header(const CtTable *table, const CtStyle *style, FILE *out);

/* A blank line and the notes, if there are any. */
void ct_render_text_notes(const GPtrArray *notes, const CtStyle *style, FILE *out);

/* The table's notes, and then its verdict. */
void ct_render_text_ending(const CtTable *table, const CtStyle *style, FILE *out);

/* Makes `text` printable and wraps it to the terminal. `lead` starts the first line, and later ones are
 * indented to match. */
void ct_render_paragraph(const char *lead, const char *text, const CtStyle *style, FILE *out);

/* A value in its column's unit. Under CT_NUMBERS_SI, nanoseconds become "1.52s" or "340ms". */
CtNumberText ct_render_value(const CtColumn *column, double value, CtNumberStyle numbers);

/* A gap, and then `text` in at least `width` cells. */
void ct_render_padded(const char *text, size_t width, bool to_right, FILE *out);

/* A header's line on a column: its name, and then `text`. */
void ct_render_column_line(const CtColumn *column, const char *text, const CtStyle *style, FILE *out);

/* Its total, and how that was obtained. The caller frees it. */
char *ct_render_describe_column(const CtColumn *column, const CtStyle *style);
