/* What `stat` and `record` share: from the options to the runs that will be made, and between those runs. */
#pragma once

#include "cli/command.h"
#include "collect/session/session.h"
#include "events/schedule/selection.h"

/* --multi-run and --cpu. */
extern const CtOption ct_measuring_options[];

/* The events of -e and --analysis or else of `defaults`, for this machine or --cpu, and a set for each
 * --metric. A recording also gets `defaults` if its analysis has nothing to sample. */
CtSelection *ct_measuring_select(const CtArguments *arguments, const char *defaults, bool for_sampling,
                                 GPtrArray *notes, GError **error);

/* The passes, as ct_schedule gives them, proved on this machine's counters wherever they can be opened. */
GPtrArray *ct_measuring_schedule(const CtArguments *arguments, const CtSelection *selection,
                                 bool for_sampling, GPtrArray *notes, GError **error);

/* Refuses a target that `option` cannot measure more than once. */
bool ct_measuring_check_rerun(const CtTarget *target, const char *option, GPtrArray *notes, GError **error);

/* The runs of one command. Start it with ct_series_start. */
typedef struct {
    guint count;
    guint done;
    off_t input;       /* where standard input stood at first, or -1 if it is no file */
    CtOutcome outcome; /* the last run's, with all the samples and seconds and the first bad exit status */
} CtSeries;

CtSeries ct_series_start(guint count);

/* Gives the next run the same standard input, if that is a file. */
void ct_series_rewind(const CtSeries *series);

/* Makes the next run. False if it failed. */
bool ct_series_run(CtSeries *series, CtSession *session, const CtSource *source, GError **error);

/* False once every run has been made, or the user has interrupted one. */
bool ct_series_goes_on(const CtSeries *series);

/* A name for a result that is not to be kept. Freeing it removes the result. */
typedef char CtScratch;
CtScratch *ct_scratch_new(GError **error);
void ct_scratch_free(CtScratch *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtScratch, ct_scratch_free)
