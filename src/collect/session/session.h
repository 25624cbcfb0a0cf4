/* One recording: the target, the result, and the loop that joins a source to them.
 *
 *     session = ct_session_new(...);       the command waits, and the result has a temporary name
 *     sampler = ct_sampler_new(session);   or any other source
 *     ct_session_run(session, &source);
 *
 * Free the source before the session. One thread calls all of these. */
#pragma once

#include "collect/session/source.h"
#include "collect/session/supervisor.h"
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
    bool omits_stored_notes; /* it shows those from the result */
} CtObserver;

typedef struct {
    const CtTarget *target;
    const char *path;
    bool stacks;
    bool sources;
    char *const *source_path;
    CtObserver observer;
    CtExecutor executor;
} CtSessionOptions;

typedef struct {
    CtEnding ending;
    int exit_status;  /* the launched command's, 126 or 127 if it could not be run; otherwise -1 */
    int fatal_signal; /* what killed it, or 0 */
    bool ran;         /* the command, if there is one, was executed */
    bool saved;       /* the result is at its path. If not, whatever was there is untouched */
    bool displaced;   /* something else has taken that path since; a note has said where the result is */
    double seconds;   /* spent measuring */
    uint64_t samples;
} CtOutcome;

typedef struct CtSession CtSession;

/* Call it before starting any thread. What `options` points to must outlive the session. */
CtSession *ct_session_new(const CtSessionOptions *options, GError **error);
void ct_session_free(CtSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSession, ct_session_free)

/* Makes ready to measure the target again, as another run of the same result. Free the last source first. */
bool ct_session_repeat(CtSession *session, GError **error);

/* What a source works with. */
typedef struct {
    const CtTarget *target;
    pid_t launched;     /* the process that runs the command, or 0 */
    pid_t signal_probe; /* the other child of this process, which is not to be measured, or 0 */
    CtWriter *writer;
    CtId run;
    CtIngest *ingest;
    GPtrArray *notes; /* each is told to the user and stored in the result */
    uint64_t origin;  /* when the run started, on ct_perf_now's clock; set before the source is started */
    /* For a source's `account`: the time of the run that the commit reaches, and the target's CPU time from
     * the start of measuring until then. */
    uint64_t commit_time;
    uint64_t cpu_time;
} CtSessionParts;

const CtSessionParts *ct_session_parts(const CtSession *session);

/* Measures until the end, committing every second and at a signal, then waits for the command. If the result
 * cannot be written, measuring stops and the command runs on. `outcome` is filled even on failure. */
bool ct_session_run(CtSession *session, const CtSource *source, CtOutcome *outcome, GError **error);

/* For a process that cannot go on. Lets the command that a session is running do without it, and returns its
 * id, or 0 if there is none. Any thread may call; it allocates nothing. */
pid_t ct_session_abandon(void);
