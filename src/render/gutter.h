/* The numbers, skid marks and bar to the left of each instruction in an annotation's text. */
#pragma once

#include <stdio.h>

#include "analysis/annotate/annotation.h"
#include "render/style.h"

typedef struct CtGutter CtGutter;

/* Both must outlive it. */
CtGutter *ct_gutter_new(const CtAnnotation *annotation, const CtStyle *style);
void ct_gutter_free(CtGutter *gutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtGutter, ct_gutter_free)

/* Each appends the same width of printable text. `entry` is NULL for a line without numbers. */
void ct_gutter_append_headings(const CtGutter *gutter, GString *line);
void ct_gutter_append(CtGutter *gutter, const CtListingEntry *entry, GString *line);

/* Explains the marks that have been appended. */
void ct_gutter_print_legend(const CtGutter *gutter, FILE *out);
