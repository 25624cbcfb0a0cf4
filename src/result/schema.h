/* How the model is laid out in the file. The writer and the reader both work from these tables, and
 * docs/internals/result-format.md describes them. Private to result/. */
#pragma once

#include <sqlite3.h>

#include "result/model.h"

enum {
    CT_APPLICATION_ID = 0x43544b31, /* "CTK1" */
    CT_FORMAT_VERSION = 2,
    CT_CHUNK_ROWS = 1 << 14,
};

/* SQLite's own layer without file locks, which cluster file systems lack. */
#define CT_SQLITE_VFS "unix-none"

/* The first bytes of a rollback journal. */
#define CT_JOURNAL_MAGIC "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"

typedef enum {
    CT_FIELD_TEXT,
    CT_FIELD_REAL,
    CT_FIELD_FLAG,
    CT_FIELD_INT32,
    CT_FIELD_INT64,
    CT_FIELD_ENUM, /* `range` is the last value */
    CT_FIELD_ID,   /* `range` is the CtEntity that it refers to */
} CtFieldType;

typedef struct {
    const char *name;
    size_t offset;
    CtFieldType type;
    uint32_t range;
    int since;      /* the format version that added it. Older results read it as 0 or "" */
    bool is_summed; /* of a measurement: summing combines it. Every other field tells sums apart */
} CtField;

typedef struct {
    const char *table;
    size_t row_size;
    const CtField *fields; /* ends with {0}. A packed column is stored by its index here: append only */
    bool packed;           /* many rows to a blob, rather than an SQL row each */
    int since;             /* the format version that added it. Older results have no rows */
} CtLayout;

extern const CtLayout ct_entity_layouts[CT_ENTITY_COUNT];
extern const CtLayout ct_measurement_layout;

/* The statements that make an empty result. The caller frees this and the next two. */
char *ct_schema_create_sql(void);

/* For a layout that is not packed: the id comes first, then the fields. `version` is the file's. */
char *ct_schema_store_sql(const CtLayout *layout);
char *ct_schema_select_sql(const CtLayout *layout, int version);

/* Any field but text and reals. */
static inline int64_t ct_field_get(const CtField *field, const void *row)
{
    const void *at = (const char *)row + field->offset;
    if (field->type == CT_FIELD_FLAG)
        return *(const bool *)at;
    return field->type == CT_FIELD_INT64 ? *(const int64_t *)at : *(const int32_t *)at;
}

static inline void ct_field_set(const CtField *field, int64_t value, void *row)
{
    void *at = (char *)row + field->offset;
    if (field->type == CT_FIELD_FLAG)
        *(bool *)at = value != 0;
    else if (field->type == CT_FIELD_INT64)
        *(int64_t *)at = value;
    else
        *(int32_t *)at = (int32_t)value;
}

/* Zeroes the enums that are out of range and the ids above `counts`. False if there were any. */
bool ct_layout_check(const CtLayout *layout, const CtId counts[CT_ENTITY_COUNT], void *rows,
                     size_t row_count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Resets a statement, and the count of how long it has run, which ct_database_open limits. */
void ct_statement_rewind(sqlite3_stmt *statement);
