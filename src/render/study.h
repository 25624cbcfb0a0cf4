/* Shows an ISA study on about one screen. */
#pragma once

#include <stdio.h>

#include "analysis/study/study.h"
#include "render/style.h"

void ct_render_study(const CtStudy *study, const CtStyle *style, FILE *out);
