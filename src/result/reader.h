/* Reads a result. One thread at a time may call. Whatever these functions return belongs to the result and
 * lives as long as it does.
 *
 * The file is checked as it is read, so every id that the reader hands out is 0 or can be looked up. Id 0
 * gives a placeholder named "[unknown]", never NULL. A damaged part is left out, with a note. */
#pragma once

#include "result/model.h"

typedef struct CtResult CtResult;

/* Never changes the file, which may still be being recorded. */
CtResult *ct_result_open(const char *path, GError **error);

/* The same, but quick whatever the size: only the runs and the notes may be asked for. */
CtResult *ct_result_open_runs(const char *path, GError **error);
void ct_result_free(CtResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtResult, ct_result_free)

const char *ct_result_path(const CtResult *result);

/* For a temporary result that stands for another file. */
void ct_result_set_path(CtResult *result, const char *path);

/* Strings: the stored notes, then those on any damage found so far. */
const GPtrArray *ct_result_notes(const CtResult *result);

/* Whether something was found, so far, to be cut off, damaged or past a limit. */
bool ct_result_is_damaged(const CtResult *result);

/* The highest id of that kind. */
CtId ct_result_count(const CtResult *result, CtEntity entity);

/* The placeholder if it has none. */
const CtRun *ct_result_first_run(const CtResult *result);

const CtRun *ct_result_run(const CtResult *result, CtId id);
const CtEvent *ct_result_event(const CtResult *result, CtId id);
const CtThread *ct_result_thread(const CtResult *result, CtId id);
const CtModule *ct_result_module(const CtResult *result, CtId id);
const CtFile *ct_result_file(const CtResult *result, CtId id);
const CtFunction *ct_result_function(const CtResult *result, CtId id);
const CtLocation *ct_result_location(const CtResult *result, CtId id);
const CtFrame *ct_result_frame(const CtResult *result, CtId id);
const char *ct_result_name(const CtResult *result, CtId id);

/* False for a function that only the other results have, of those that share their code. */
bool ct_result_has_function(const CtResult *result, CtId id);

/* A run's events in order: the first if `previous` is 0, and 0 after the last. */
CtId ct_result_next_event(const CtResult *result, CtId run, CtId previous);

/* The run's first event of that name or kind, or 0. */
CtId ct_result_find_event(const CtResult *result, CtId run, const char *name);
CtId ct_result_event_of_kind(const CtResult *result, CtId run, CtEventKind kind);

/* Widens `first` and `last` to the times of all the measurements. */
void ct_result_widen_to_times(CtResult *result, uint64_t *first, uint64_t *last);

/* What the user named the phase with this automatic label, or NULL. */
const char *ct_result_phase_name(CtResult *result, const char *label);

typedef void CtPhaseNameVisitor(const char *label, const char *name, void *data);
void ct_result_each_phase_name(CtResult *result, CtPhaseNameVisitor *visit, void *data);

/* Read on first use. A function that was stored without a body has an empty one. */
const CtBody *ct_result_body(CtResult *result, CtId function);

/* Where the code at `address` came from; all zeros if that is not known. */
const CtSpan *ct_result_span(CtResult *result, CtId function, uint64_t address);

/* The source file's bytes, or NULL if they are not stored. */
GBytes *ct_result_source(CtResult *result, CtId file);

/* Measurements of one event, not always in order of time. */
typedef void CtMeasurementVisitor(const CtMeasurement *measurements, size_t count, void *data);

/* Streams the measurements of `event`, some hundreds at a time. Chunks wholly outside the times `from` to
 * `to` are skipped, but the visitor must still filter those it gets. */
void ct_result_scan(CtResult *result, CtId event, uint64_t from, uint64_t to, CtMeasurementVisitor *visit,
                    void *data);

/* A set of CtMeasurement's members. */
typedef uint64_t CtMembers;
#define CT_MEMBER_AT(offset) ((CtMembers)1 << (offset) / sizeof(uint32_t))
#define CT_MEMBER(name) CT_MEMBER_AT(offsetof(CtMeasurement, name))

/* Any member that is not among `varying` is the same in all of them. */
typedef void CtStripVisitor(const CtMeasurement *measurements, size_t count, CtMembers varying, void *data);

/* As ct_result_scan, but quicker, since the `ignored` members may be left 0. */
void ct_result_scan_ignoring(CtResult *result, CtId event, uint64_t from, uint64_t to, CtMembers ignored,
                             CtStripVisitor *visit, void *data);

/* Gives the measurements of an event that is not stored, as ct_result_scan_ignoring would. */
typedef struct {
    void (*scan)(uint64_t from, uint64_t to, CtMembers ignored, CtMeasurementVisitor *visit, void *visit_data,
                 void *data);
    void *data;
    GDestroyNotify free; /* for `data`, or NULL */
} CtEventSource;

/* These add what a view has worked out, in memory alone. Strings must live as long as the result. Pointers to
 * earlier ones of the kind become invalid. */
CtId ct_result_derive_run(CtResult *result, const CtRun *run);
CtId ct_result_derive_event(CtResult *result, const CtEvent *event, CtEventSource source);
CtId ct_result_derive_thread(CtResult *result, const CtThread *thread);
CtId ct_result_derive_module(CtResult *result, const CtModule *module);
CtId ct_result_derive_location(CtResult *result, const CtLocation *location);
CtId ct_result_derive_frame(CtResult *result, const CtFrame *frame);
CtId ct_result_derive_name(CtResult *result, const char *text);

/* It has no code, and stands for the `line` of `file`. Its name is copied. Empties
 * ct_result_derived_from_code. */
CtId ct_result_derive_function(CtResult *result, const CtFunction *function, CtId file, uint32_t line);

/* Moves a run to a time axis that it shares with others, on which it begins at `start`. Its measurements are
 * then given in that axis's times. */
void ct_result_set_run_start(CtResult *result, CtId run, uint64_t start);
uint64_t ct_result_run_start(const CtResult *result, CtId run);

/* A result that shares the code of `other`, which must outlive it, and has nothing else until that is
 * derived. */
CtResult *ct_result_new_beside(const CtResult *other);

/* Where a view may keep what it has worked out, until the result is freed. */
GData **ct_result_derived(CtResult *result);

/* The same, but one place for all the results that share their code, which is emptied when any is freed. */
GData **ct_result_derived_from_code(CtResult *result);
