/* The parts of the page's profile, which page/model/profile.js describes and reads. */
#pragma once

#include "analysis/cube.h"
#include "render/document.h"

/* `columns` and `blockColumns`. `cpu_id` says whose events they are. */
void ct_page_write_columns(CtDocument *document, const CtTable *table, const char *cpu_id);

/* The cube's tables, other than its contexts. */
void ct_page_write_tables(CtDocument *document, const CtCube *cube);
