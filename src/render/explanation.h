/* An explanation as text. CSV and JSON are those of its table. */
#pragma once

#include <stdio.h>

#include "analysis/explain/explanation.h"
#include "render/style.h"

void ct_render_explanation(const CtExplanation *explanation, const CtStyle *style, FILE *out);
