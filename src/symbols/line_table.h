/* A compilation unit's map from addresses to source lines. */
#pragma once

#include "symbols/line_header.h"
#include "symbols/ranges.h"

typedef struct {
    CtRange range;
    uint32_t file;
    uint32_t line;
} CtLineRow;

typedef struct {
    GArray *files; /* of CtLineFile */
    CtLineHeader header;
    GArray *stretches; /* an index of the program, made on first use */
} CtLineTable;

/* As much of `unit`'s table as is sound, which may be nothing. The sections must outlive it. */
CtLineTable *ct_line_table_read(const CtLineSections *sections, Dwarf_Die *unit);
void ct_line_table_free(CtLineTable *table);

/* The CtLineRows of the code in `wanted` and some of that around it, sorted. The caller frees them. */
GArray *ct_line_table_rows(CtLineTable *table, CtRange wanted);

/* The path of the file with that number, or NULL. It may be relative. The caller frees it. */
char *ct_line_table_path(const CtLineTable *table, uint64_t file);
