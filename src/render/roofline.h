/* A roofline and a machine's ceilings, in text. */
#pragma once

#include <stdio.h>

#include "analysis/roofline/roofline.h"
#include "render/style.h"

void ct_render_roofline(const CtRoofline *roofline, const CtStyle *style, FILE *out);
void ct_render_ceilings(const CtCeilings *ceilings, const CtStyle *style, FILE *out);
