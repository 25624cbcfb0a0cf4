/* Writes a result. One thread at a time may call.
 *
 * The adding functions cannot fail: the first failure is kept, later additions are dropped, and
 * ct_writer_commit reports it. The file then holds everything up to the last good commit. Only names are
 * deduplicated here, and every string and array is copied. */
#pragma once

#include "base/notes.h"
#include "result/model.h"

typedef struct CtWriter CtWriter;

/* Creates the result under a temporary name beside `path`, which proves that it can be written. Refuses a
 * path where publishing would cost a file that is no result. */
CtWriter *ct_writer_new(const char *path, GError **error);

/* Commits, and moves the result to its path, keeping what was there as PATH.old unless that is of a run that
 * failed at once and PATH.old of a better one. Call it once recording has really started: a writer that is
 * freed before this leaves nothing behind and harms nothing. */
bool ct_writer_publish(CtWriter *writer, GError **error);

/* The absolute name that publishing gives the result. */
const char *ct_writer_destination(const CtWriter *writer);

/* Where a published result is, after its last commit. Another writer may have moved it to PATH.old; if it is
 * not there either, it is saved under a new name. The caller frees it. */
char *ct_writer_locate(CtWriter *writer, GError **error);

/* Makes everything added so far readable, even if the process is killed afterwards. */
bool ct_writer_commit(CtWriter *writer, GError **error);

/* Sums or joins what the commits have stored apart, where that is quick, so that views have less to read.
 * Call it before a run's last commit. */
void ct_writer_tidy(CtWriter *writer);

/* Drops what has not been committed. */
void ct_writer_free(CtWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtWriter, ct_writer_free)

CtId ct_writer_add_run(CtWriter *writer, const CtRun *run);
CtId ct_writer_add_event(CtWriter *writer, const CtEvent *event);
CtId ct_writer_add_thread(CtWriter *writer, const CtThread *thread);
CtId ct_writer_add_module(CtWriter *writer, const CtModule *module);

/* From now on the event's measurements that differ only in time are replaced by their sum every so often, so
 * that they take bounded room. */
void ct_writer_keep_summed(CtWriter *writer, CtId event);

/* Few more of the thread's measurements will come, so they and its sums so far are never summed again.
 * Summing then takes memory for the threads that are alive, not for all that ever were. */
void ct_writer_end_thread(CtWriter *writer, CtId thread);

/* Records that the run does not cover the whole program, so that views say so and no gate passes on it. The
 * reason is a clause, "2 programs could not be counted", and each different one is kept. */
void ct_writer_mark_partial(CtWriter *writer, CtId run, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These replace what an earlier call added, except that a run stays partial. */
void ct_writer_update_run(CtWriter *writer, CtId id, const CtRun *run);
void ct_writer_update_event(CtWriter *writer, CtId id, const CtEvent *event);
void ct_writer_update_thread(CtWriter *writer, CtId id, const CtThread *thread);
void ct_writer_update_module(CtWriter *writer, CtId id, const CtModule *module);
void ct_writer_update_function(CtWriter *writer, CtId id, const CtFunction *function, const CtBody *body);

/* `text` may be NULL, and `note` then says why; otherwise `note` is a warning about the text, or "". */
CtId ct_writer_add_file(CtWriter *writer, const char *path, GBytes *text, const char *note);

/* The same text always gets the same id. */
CtId ct_writer_add_name(CtWriter *writer, const char *text);

/* `body` may be NULL. */
CtId ct_writer_add_function(CtWriter *writer, const CtFunction *function, const CtBody *body);
CtId ct_writer_add_location(CtWriter *writer, const CtLocation *location);
CtId ct_writer_add_frame(CtWriter *writer, const CtFrame *frame);
void ct_writer_add_measurement(CtWriter *writer, const CtMeasurement *measurement);

/* The user's name for the phase with this automatic label. The first one given stands. */
void ct_writer_add_phase_name(CtWriter *writer, const char *label, const char *name);

/* A warning that every view of the result shows. The same text is stored once. */
void ct_writer_add_note(CtWriter *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One that only the views of its subject show. */
void ct_writer_add_note_about(CtWriter *writer, CtSubject subject, const char *note);

/* The notes so far, as strings. */
const GPtrArray *ct_writer_notes(const CtWriter *writer);
