/* A page is the files in page/, joined when clocktick is built, round a gzipped profile: JSON, a NUL, and the
 * largest tables in binary. That goes in as base64, so nothing in a profile can be taken for markup. */
#pragma once

#include "analysis/table.h"
#include "render/document.h"

/* `bulk` is used up. The caller frees the page. */
char *ct_page_around(const char *json, GByteArray *bulk);

void ct_page_write_lines(CtDocument *document, const char *name, const GPtrArray *lines);

/* Members for a table that the page shows as it is: its first `top` rows as in --format json, and what text
 * would show of them. */
void ct_page_write_table(CtDocument *document, const CtTable *table, guint top);
