/* Makes the annotation of a function. */
#pragma once

#include "analysis/annotate/annotation.h"
#include "analysis/code/code_cache.h"
#include "analysis/query.h"
#include "isa/disassemble.h"

/* `function` is a name as the user typed it, or NULL for the hottest. The query's keys are ignored. */
CtAnnotation *ct_annotation_new(const CtQuery *query, CtResults *results, const char *function,
                                CtSyntax syntax, GError **error);

/* One listing of a real function, with no columns. */
CtAnnotation *ct_annotation_of_code(CtCodeCache *code, CtId function, CtSyntax syntax);
