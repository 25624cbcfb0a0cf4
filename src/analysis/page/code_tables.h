/* The page data's tables of code: functions, places, positions, listings and source text. */
#pragma once

#include "analysis/page/page_data.h"
#include "analysis/query/walk.h"
#include "isa/disassemble.h"

/* One of the results, while it is open. */
typedef struct {
    CtPageData *page_data;
    CtResult *result;
    guint index;
} CtPageSource;

/* Each gives an index into its table, adding to it if need be. */
int ct_page_data_function(CtPageData *page_data, const char *name, const char *module);
int ct_page_data_place_at(const CtPageSource *source, const CtLocation *location);
int ct_page_data_position(const CtPageSource *source, const CtPoint *point);

/* Disassembles the hottest functions, up to a limit, and with `sources` keeps the lines round their code. */
bool ct_page_data_add_code(CtPageData *page_data, CtResults *results, CtSyntax syntax, bool sources,
                           GError **error);
