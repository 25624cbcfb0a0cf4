/* Tells from a call stack whether a thread was in the program, in MPI or in OpenMP. How the runtime waited,
 * by spinning, yielding or sleeping, makes no difference, and nor does whether its functions have names. */
#pragma once

#include "analysis/parallel/runtimes.h"
#include "result/reader.h"

typedef struct {
    CtActivity activity;
    uint32_t call;        /* into the runtime, unless the activity is the program's */
    CtId region;          /* the function of the outermost OpenMP region, or 0 */
    bool calls_mpi;       /* as a program does, and MPI's own threads do not */
    bool uses_openmp;     /* in a region or in the runtime */
    bool has_program;     /* a function that is no library's */
    bool waits_in_kernel; /* the innermost function is a system call of a runtime that waits */
    bool is_settled;      /* what is called from here changes nothing */
} CtStackClass;

/* One function of a runtime, as called from one instruction. A function of that name stands for it, and has
 * the line of the call and the module [MPI] or [OpenMP]. */
typedef struct {
    const char *name;
    CtId caller; /* a location, or 0 */
    CtActivity activity;
    CtId location; /* in that function */
} CtCallSite;

typedef struct CtClassifier CtClassifier;

/* For the result, which it borrows, and all those that share its code. */
CtClassifier *ct_classifier_new(CtResult *result);
void ct_classifier_free(CtClassifier *classifier);

CtStackClass ct_classify_stack(CtClassifier *classifier, CtId stack, CtId function);

/* Whether it is the system's or a runtime's, and so nothing that the user would change. */
bool ct_classifier_is_library(CtClassifier *classifier, CtId function);

/* Whether it is a runtime's, of MPI, OpenMP or a language. The other libraries may hold the program's work.
 */
bool ct_classifier_is_runtime(CtClassifier *classifier, CtId function);

/* Gives the result a function for each call site that has been seen. Once, after all stacks have been. */
void ct_classifier_derive_sites(CtClassifier *classifier);

/* Moves a measurement from within the runtime to the site of the `call` that led there. */
void ct_classifier_move_to_site(const CtClassifier *classifier, uint32_t call, CtMeasurement *measurement);

/* NULL unless the function stands for a site. */
const CtCallSite *ct_classifier_site(const CtClassifier *classifier, CtId function);
