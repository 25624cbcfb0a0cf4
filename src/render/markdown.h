/* Shows the Markdown of docs/ in a terminal: headings, paragraphs, lists, code and tables. */
#pragma once

#include <stdio.h>

#include "render/style.h"

/* `style->width` must be above 0. A link to another page becomes "(help PAGE)". */
void ct_render_markdown(const char *text, const CtStyle *style, FILE *out);
