/* What an open result consists of. Private to result/. */
#pragma once

#include "result/packing.h"
#include "result/read_ahead.h"
#include "result/reader.h"
#include "result/spool.h"

#define CT_SELECT_CHUNKS                                                                                     \
    "SELECT data, first_time FROM chunks WHERE event = ? AND last_time >= ? AND first_time <= ?"

enum {
    /* A small file must not cost much memory or time, so what it expands to is bounded by its size. */
    CT_EXPANSION_LIMIT = 100,
};

/* The modules, files, functions, locations and frames of one result or of several, with what has been read of
 * them. The results have the arrays of rows too. */
typedef struct {
    GStringChunk *strings;
    GPtrArray *bodies;   /* CtBody by function; NULL until read */
    GHashTable *sources; /* file id to GBytes, or to NULL */
    GData *derived;
    CtCodec *codec;
    CtReadAhead *ahead;

    CtResult *owner; /* whose file has the bodies and sources; NULL if they are in `bodies` and `spool` */

    /* Only if there is no owner. */
    CtSpool *spool;
    GArray *source_frames;     /* CtSpooled, by file */
    const CtResult *ids_owner; /* whose `ids` were last expanded */
    GBytes *ids;
} CtCodeTables;

typedef struct {
    int64_t event;
    int64_t first_time;
    int64_t last_time;
    CtSpooled frame;
} CtSpooledChunk;

typedef struct {
    uint64_t start; /* on the shared time axis */
    CtId first;     /* of its events */
    CtId last;
    CtId first_of_kind[CT_EVENT_KIND_COUNT];
} CtRunLinks;

typedef struct {
    CtId next;            /* of the same run */
    CtEventSource source; /* if it is derived */
} CtEventLink;

struct CtResult {
    char *path;
    int version;   /* of the format */
    uint64_t size; /* of the file */
    uint64_t held; /* bytes expanded from it and kept */
    GStringChunk *strings;
    GArray *rows[CT_ENTITY_COUNT];       /* indexed by id, so each starts with its placeholder */
    CtId stored_counts[CT_ENTITY_COUNT]; /* in the file */
    GArray *run_links;                   /* CtRunLinks, by run */
    GArray *event_links;                 /* CtEventLink, by event */
    CtCodeTables *code;                  /* counted by g_rc_box */
    GHashTable *summaries;               /* by event; NULL until one is asked for */
    bool lacks_summaries;
    GData *derived;
    GPtrArray *notes;
    bool is_damaged;

    /* Until the file is closed. */
    sqlite3 *database;
    sqlite3_stmt *select_body;
    sqlite3_stmt *select_source;
    sqlite3_stmt *select_chunks;

    /* From then on. */
    GArray *chunks;         /* CtSpooledChunk, by event */
    GPtrArray *phase_names; /* each label, and then its name */

    uint64_t *digests; /* of the functions and then the files, while the code is about to be shared */

    /* Once it is. */
    CtSpooled ids;         /* what the file's locations, and then its frames, have become: see sharing.c */
    const CtResult *next;  /* that views read, or NULL */
    GByteArray *functions; /* a bit for each that the file has */
};

static inline bool ct_entity_is_code(CtEntity entity)
{
    return entity >= CT_MODULES && entity <= CT_FRAMES;
}

CtCodeTables *ct_code_tables_new(void);
void ct_code_tables_unref(CtCodeTables *code);

/* The body of every function that has none. */
extern const CtBody ct_empty_body;

/* Rows with only the placeholder. */
GArray *ct_rows_new(CtEntity entity);

/* `part` is a plural: "function bodies". */
void ct_result_note_damage(CtResult *result, const char *part);
void ct_result_note_limit(CtResult *result, const char *part, const char *limit);

/* Counts bytes against the result's limit on memory. False, with a note, if they pass it. */
bool ct_result_may_hold(CtResult *result, uint64_t bytes, const char *part);

/* A copy of a column's text that lives as long as `strings`; "" past the limit. */
const char *ct_result_keep_text(CtResult *result, GStringChunk *strings, sqlite3_stmt *statement, int column);

/* Enters the events that have been added to the rows in `run_links` and `event_links`. */
void ct_result_link_events(CtResult *result);

void ct_result_close_database(CtResult *result);
