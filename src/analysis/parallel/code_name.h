/* Names the program's code that holds most of some weight, for a sentence. */
#pragma once

#include "analysis/parallel/survey.h"

/* A call path in the program, down to an inlined function. */
typedef struct {
    CtId stack;
    CtId function;
    uint32_t inlined;
    double useful;
    double in_main_thread; /* part of that */
    double wait_caused;
} CtWorkPath;

typedef struct {
    char *text; /* "radiate", or "advect (40%) and diffuse (30%)"; NULL if the weight is spread thinly */
    bool is_one_function;
    double weight; /* of that function with its callees, or else of all */
} CtCodeName;

/* `weights` has one for each of the paths, and some may be negative. The caller frees the text. */
CtCodeName ct_code_name(const CtSurvey *survey, const GArray *paths, const double *weights);
