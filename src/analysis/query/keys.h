/* What rows can be grouped and filtered by. */
#pragma once

#include "analysis/query/walk.h"
#include "analysis/table.h"

typedef enum {
    CT_KEY_LOOP,
    CT_KEY_NEST,
    CT_KEY_FUNCTION,
    CT_KEY_MODULE,
    CT_KEY_FILE,
    CT_KEY_LINE,
    CT_KEY_ADDRESS,
    CT_KEY_THREAD,
    CT_KEY_TID,
    CT_KEY_PROCESS,
    CT_KEY_PID,
    CT_KEY_CPU,
    CT_KEY_SOCKET,
    CT_KEY_RANK,
    CT_KEY_HOST,
    CT_KEY_RESULT,
    CT_KEY_STATE,
    CT_KEY_REGION,
    CT_KEY_DATA,
    CT_KEY_PHASE,
    CT_KEY_LABEL,
    CT_KEY_ACTIVITY,
    CT_KEY_CLASS,
    CT_KEY_EXTENSION,
    CT_KEY_MNEMONIC,
    CT_KEY_OPERATION,
    CT_KEY_PRECISION,
    CT_KEY_MIX,
    CT_KEY_PART,
    CT_KEY_TOTAL,
    CT_KEY_START, /* these two belong to timelines, and cannot be named */
    CT_KEY_END,
    CT_KEY_COUNT,
} CtKey;

typedef uint64_t CtKeySet;
#define CT_KEY_BIT(key) ((CtKeySet)1 << (key))
G_STATIC_ASSERT(CT_KEY_COUNT <= 64);

/* What a key's label follows from. The page has every key of an instruction or a context without being told.
 */
typedef enum {
    CT_KEY_OF_SOURCE,      /* the function, line or address of the code */
    CT_KEY_OF_INSTRUCTION, /* anything else that is the same each time that an instruction runs */
    CT_KEY_OF_CONTEXT,     /* who ran it, and where */
    CT_KEY_OF_TIME,
} CtKeySubject;

typedef struct {
    const char *name;
    CtKeySubject subject;
    CtNeed need;
    CtLabel (*label)(CtKey key, const CtPoint *point, CtTable *table);
    CtKeySet brings; /* the keys that come with it */
    const char *perf_name;
    bool is_number;
    bool is_path;
    bool is_id;       /* another key shows it to people */
    bool spans_ranks; /* of a context: a label means the same in every rank */
} CtKeyInfo;

extern const CtKeyInfo ct_keys[CT_KEY_COUNT];

/* Keys in the order given, each once, followed by those that they bring. */
typedef struct {
    CtKey keys[CT_KEY_COUNT];
    unsigned count;
    CtKeySet asked; /* those that the user named */
} CtKeyList;

/* By name, or by perf's name for it. */
bool ct_key_find(const char *name, CtKey *key, GError **error);

/* Appends keys such as "function,thread". */
bool ct_key_list_parse(const char *text, CtKeyList *list, GError **error);
bool ct_key_list_has(const CtKeyList *list, CtKey key);

/* What the keys with this subject need, together. */
unsigned ct_key_needs_of(CtKeySubject subject);

bool ct_key_set_has_subject(CtKeySet keys, CtKeySubject subject);

const char *ct_key_name(CtKey key);
CtNeed ct_key_need(CtKey key);

/* Adds a heading for each key. */
void ct_key_list_add_headings(const CtKeyList *list, CtTable *table);

/* Missing where the point has no such thing. Text is kept in `table`. */
CtLabel ct_key_label(CtKey key, const CtPoint *point, CtTable *table);

/* A bucket's CT_KEY_START or CT_KEY_END; missing if there is no axis. */
CtLabel ct_bucket_label(CtKey key, const CtAxis *axis, guint bucket);
