/* The numbers, skid marks and bar to the left of each instruction in an annotation's text. */
#pragma once

#include <stdio.h>

#include "analysis/annotate/annotation.h"
#include "render/style.h"

typedef struct CtMargin CtMargin;

/* Both must outlive it. */
CtMargin *ct_margin_new(const CtAnnotation *annotation, const CtStyle *style);
void ct_margin_free(CtMargin *margin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMargin, ct_margin_free)

/* Each appends the same width of printable text. `entry` is NULL for a line without numbers. */
void ct_margin_append_headings(const CtMargin *margin, GString *line);
void ct_margin_append(CtMargin *margin, const CtListingEntry *entry, GString *line);

/* Explains the marks that have been appended. */
void ct_margin_print_legend(const CtMargin *margin, FILE *out);
