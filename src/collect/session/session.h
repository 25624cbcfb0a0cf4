/* One recording: the target, the result, and the runs that measure the one into the other.
 *
 *     session = ct_session_new(...);   the first run's command waits, and the result has a temporary name
 *     ct_session_run(session, ...);    for each CtRunPlan: opens its sources, measures, and closes them
 *
 * One thread calls all of these. */
#pragma once

#include "collect/session/markers.h"
#include "collect/session/outcome.h"
#include "collect/session/source.h"
#include "ingest/ingest.h"

typedef struct {
    double seconds; /* since the run started */
    uint64_t samples;
    bool is_delayed; /* measuring has not started */
} CtProgress;

/* How the user is kept informed. Called on the session's thread. */
typedef struct {
    void (*note)(const char *text, void *data);
    void (*progress)(const CtProgress *progress, void *data); /* several times a second */
    void *data;
    bool omits_stored_notes;       /* it shows those from the result */
    void (*run_ended)(void *data); /* may be NULL */
} CtObserver;

typedef struct CtSession CtSession;

/* How one run is made. */
typedef struct {
    /* Makes its sources, and gives each to ct_session_add_source. `index` counts the runs from 0. */
    bool (*open)(CtSession *session, guint index, void *data, GError **error);
    /* Frees what `open` made, even if that failed. */
    void (*close)(void *data);
    void *data;
    CtExecutor executor; /* all zeros runs the command natively */
} CtRunPlan;

typedef struct {
    const CtTarget *target;
    const char *path;
    bool stacks;
    bool sources;
    char *const *source_path;
    const char *literals; /* more facts about the machine, or NULL */
    CtObserver observer;
    const CtRunPlan *runs; /* at least one */
    guint run_count;
} CtSessionOptions;

/* Call it before starting any thread. What `options` points to must outlive the session. */
CtSession *ct_session_new(const CtSessionOptions *options, GError **error);
void ct_session_free(CtSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSession, ct_session_free)

/* For a run's `open`. The source that most needs the session's thread comes first. */
void ct_session_add_source(CtSession *session, CtSource source);

/* What a source works with. */
typedef struct {
    const CtTarget *target;
    pid_t launched;     /* the process that runs the command, or 0 */
    pid_t signal_probe; /* the other child of this process, which is not to be measured, or 0 */
    CtWriter *writer;
    CtId run;
    CtIngest *ingest;
    CtRunMarkers *markers;
    GPtrArray *notes; /* each is told to the user and stored in the result */
    uint64_t origin;  /* when the run started, on ct_perf_now's clock; set before the source is started */
    /* For a source's `account`: the time of the run that the commit reaches, and the target's CPU time from
     * the start of measuring until then. */
    uint64_t commit_time;
    uint64_t cpu_time;
} CtSessionParts;

const CtSessionParts *ct_session_parts(const CtSession *session);

/* Makes the runs, until one fails or is interrupted. Each gets the same standard input, if that is a file.
 * Each measures until the end, committing every second and at a signal, and then waits for the command. If
 * the result cannot be written, measuring stops and the command runs on. `outcome` is filled even on failure.
 */
bool ct_session_run(CtSession *session, CtOutcome *outcome, GError **error);

/* For a process that cannot go on. Lets the command that a session is running do without it, and returns its
 * id, or 0 if there is none. Any thread may call; it allocates nothing. */
pid_t ct_session_abandon(void);
