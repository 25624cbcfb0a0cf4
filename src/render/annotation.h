/* An annotation as text. CSV and JSON are those of its table. */
#pragma once

#include <stdio.h>

#include "analysis/annotate/annotation.h"
#include "render/style.h"

/* Of a long function it shows the hottest loop and the style's `top` hottest instructions, in context. */
void ct_render_annotation(const CtAnnotation *annotation, const CtStyle *style, FILE *out);
