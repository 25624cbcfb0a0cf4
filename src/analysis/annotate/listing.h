/* Builds one listing of an annotation. */
#pragma once

#include "analysis/annotate/annotation.h"
#include "analysis/code/code_cache.h"

/* Lists `function`, and adds a row to the annotation's table for each instruction that is part of
 * the annotated function. `measured` holds the query's rows (CtRow) that lie in it, whose label number
 * `address_heading` is their address. */
CtListing *ct_listing_new(CtAnnotation *annotation, CtCodeCache *code, CtId function,
                          const GPtrArray *measured, guint address_heading);
void ct_listing_free(CtListing *listing);

/* Fills in the table's `instruction`, which is missing until then. */
void ct_listing_spell_rows(CtAnnotation *annotation);

/* Gives an empty table the headings that the listings fill in. */
void ct_listing_add_headings(CtTable *table);
