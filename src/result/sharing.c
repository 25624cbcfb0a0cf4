/* Things are the same if their digests are. A stored body names source files by the ids of its own result, so
 * its bytes stand for a function only together with what those ids have become. Where both have been seen
 * before, the body is never expanded. */
#include "result/sharing.h"

#include "base/hash.h"
#include "base/numbering.h"
#include "base/order.h"
#include "result/contents.h"

typedef struct {
    uint64_t digest;
    CtEntity entity;
    CtId module; /* of a function */
    CtId id;
    /* For a function by its stored bytes: its FileUses. */
    guint first_use;
    guint use_count;
} Known;

typedef struct {
    CtId own;
    CtId shared;
} FileUse;

struct CtSharedCode {
    CtCodeTables *code;
    GArray *rows[CT_ENTITY_COUNT];
    CtNumbering *by_content; /* Known */
    CtNumbering *by_bytes;   /* likewise */
    GArray *uses;
    CtNumbering *locations; /* their records are the rows */
    CtNumbering *frames;
};

/* One result on its way in. */
typedef struct {
    CtSharedCode *shared;
    CtResult *result;
    CtId *ids[CT_ENTITY_COUNT]; /* what its own have become */
} Adding;

CtSharedCode *ct_shared_code_new(void)
{
    CtSharedCode *shared = g_new(CtSharedCode, 1);
    *shared = (CtSharedCode){
        .code = ct_code_tables_new(),
        .by_content = ct_numbering_new(sizeof(Known), offsetof(Known, id)),
        .by_bytes = ct_numbering_new(sizeof(Known), offsetof(Known, id)),
        .uses = g_array_new(FALSE, FALSE, sizeof(FileUse)),
        .locations = ct_numbering_new(sizeof(CtLocation), sizeof(CtLocation)),
        .frames = ct_numbering_new(sizeof(CtFrame), sizeof(CtFrame)),
    };
    for (CtEntity entity = CT_MODULES; entity <= CT_FUNCTIONS; entity++)
        shared->rows[entity] = ct_rows_new(entity);
    /* The placeholders are not numbered, so nothing is taken for one. */
    shared->rows[CT_LOCATIONS] = g_array_ref(ct_numbering_skip_zero(shared->locations));
    shared->rows[CT_FRAMES] = g_array_ref(ct_numbering_skip_zero(shared->frames));
    shared->code->spool = ct_spool_new();
    shared->code->source_frames = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(CtSpooled)), 1);
    g_ptr_array_add(shared->code->bodies, (void *)&ct_empty_body);
    return shared;
}

void ct_shared_code_free(CtSharedCode *shared)
{
    ct_code_tables_unref(shared->code);
    for (CtEntity entity = CT_MODULES; entity <= CT_FRAMES; entity++)
        g_array_unref(shared->rows[entity]);
    ct_numbering_free(shared->by_content);
    ct_numbering_free(shared->by_bytes);
    g_array_unref(shared->uses);
    ct_numbering_free(shared->locations);
    ct_numbering_free(shared->frames);
    g_free(shared);
}

static uint64_t add_text(uint64_t digest, const char *text)
{
    return ct_digest_add(digest, text, strlen(text));
}

static uint64_t add_blob(uint64_t digest, sqlite3_stmt *statement, int column)
{
    const void *blob = sqlite3_column_blob(statement, column);
    return ct_digest_add(digest, blob, sqlite3_column_bytes(statement, column));
}

static uint64_t digest_of_function(const CtFunction *function)
{
    const uint64_t numbers[] = {function->generation, function->kind, function->start, function->size,
                                function->is_brief};
    return add_text(ct_digest_add(0, numbers, sizeof numbers), function->name);
}

/* Adds each blob of the table to the digest with its id. False if some could not be read. */
static bool add_blobs(const CtResult *result, const char *sql, uint64_t *digests, CtId count)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    int status = sqlite3_prepare_v2(result->database, sql, -1, &statement, NULL);
    while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        uint64_t id = sqlite3_column_int64(statement, 0);
        if (id <= count)
            digests[id] = add_blob(digests[id], statement, 1);
    }
    return status == SQLITE_DONE;
}

void ct_result_prepare_to_share(CtResult *result)
{
    CtId functions = ct_result_count(result, CT_FUNCTIONS), files = ct_result_count(result, CT_FILES);
    result->digests = g_new0(uint64_t, functions + 1 + files + 1);
    uint64_t *of_files = result->digests + functions + 1;
    for (CtId id = 1; id <= functions; id++)
        result->digests[id] = digest_of_function(ct_result_function(result, id));
    for (CtId id = 1; id <= files; id++)
        of_files[id] =
            add_text(add_text(0, ct_result_file(result, id)->path), ct_result_file(result, id)->note);
    if (!add_blobs(result, "SELECT id, data FROM bodies", result->digests, functions))
        ct_result_note_damage(result, "function bodies");
    if (!add_blobs(result, "SELECT id, data FROM sources", of_files, files))
        ct_result_note_damage(result, "source files");
}

/* Its id is 0 if it is new. */
static Known *find_known(CtNumbering *known, CtEntity entity, CtId module, uint64_t digest)
{
    return ct_numbered(known, ct_number(known, &(Known){digest, entity, module}));
}

static const char *keep(const CtSharedCode *shared, const char *text)
{
    return g_string_chunk_insert(shared->code->strings, text);
}

static CtId append(CtSharedCode *shared, CtEntity entity, const void *row)
{
    return g_array_append_vals(shared->rows[entity], row, 1)->len - 1;
}

/* Only a build id shows that two hosts or two runs have the same code, and each process generates its own. */
static CtId add_module(Adding *adding, CtId id)
{
    CtSharedCode *shared = adding->shared;
    CtModule module = *ct_result_module(adding->result, id);
    const CtRun *run = ct_result_first_run(adding->result);
    const uint64_t numbers[] = {module.kind, module.arch,
                                *module.build_id || run->rank >= 0 ? 0 : run->started};
    uint64_t digest = add_text(add_text(ct_digest_add(0, numbers, sizeof numbers), module.path), module.note);
    digest = *module.build_id ? add_text(digest, module.build_id)
                              : add_text(add_text(digest, run->host), run->job);
    Known *known = find_known(shared->by_content, CT_MODULES, 0, digest);
    if (known->id && module.kind != CT_MODULE_JIT)
        return known->id;
    module.path = keep(shared, module.path);
    module.build_id = keep(shared, module.build_id);
    module.note = keep(shared, module.note);
    return known->id = append(shared, CT_MODULES, &module);
}

static CtId add_file(Adding *adding, CtId id)
{
    CtSharedCode *shared = adding->shared;
    const CtResult *result = adding->result;
    uint64_t digest = result->digests[ct_result_count(result, CT_FUNCTIONS) + 1 + id];
    Known *known = find_known(shared->by_content, CT_FILES, 0, digest);
    if (known->id)
        return known->id;
    sqlite3_stmt *statement = result->select_source;
    sqlite3_bind_int64(statement, 1, id);
    const void *frame = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_blob(statement, 0) : NULL;
    CtSpooled source =
        ct_spool_add(shared->code->spool, frame, frame ? sqlite3_column_bytes(statement, 0) : 0);
    ct_statement_rewind(statement);
    g_array_append_val(shared->code->source_frames, source);
    const CtFile *file = ct_result_file(result, id);
    return known->id =
               append(shared, CT_FILES, &(CtFile){keep(shared, file->path), keep(shared, file->note)});
}

static bool has_same_files(const Adding *adding, const Known *known)
{
    CtId files = ct_result_count(adding->result, CT_FILES);
    for (guint i = known->first_use; i < known->first_use + known->use_count; i++) {
        const FileUse *use = &g_array_index(adding->shared->uses, FileUse, i);
        if (use->own > files || adding->ids[CT_FILES][use->own] != use->shared)
            return false;
    }
    return true;
}

/* Renumbers the files of a body, and says in `known` what they have become. */
static void renumber_files(const Adding *adding, const CtBody *body, Known *known)
{
    g_autoptr(CtNumbering) uses = ct_numbering_new(sizeof(FileUse), sizeof(FileUse));
    FileUse last = {0};
    for (size_t i = 0; i < body->span_count + body->inline_count; i++) {
        CtId *file = (CtId *)(i < body->span_count ? &body->spans[i].file
                                                   : &body->inlines[i - body->span_count].call_file);
        if (*file != last.own) {
            last = (FileUse){*file, adding->ids[CT_FILES][*file]};
            ct_number(uses, &last);
        }
        *file = last.shared;
    }
    GArray *all = adding->shared->uses;
    if (ct_numbering_count(uses) > known->use_count) {
        known->first_use = all->len;
        g_array_set_size(all, all->len + ct_numbering_count(uses));
    }
    known->use_count = ct_numbering_count(uses);
    for (guint i = 0; i < known->use_count; i++)
        g_array_index(all, FileUse, known->first_use + i) = *(const FileUse *)ct_numbered(uses, i);
}

static CtId add_function(Adding *adding, CtId id)
{
    CtSharedCode *shared = adding->shared;
    CtResult *result = adding->result;
    CtFunction function = *ct_result_function(result, id);
    function.module = adding->ids[CT_MODULES][function.module];
    Known *stored = find_known(shared->by_bytes, CT_FUNCTIONS, function.module, result->digests[id]);
    if (stored->id && has_same_files(adding, stored))
        return stored->id;

    const CtBody *body = ct_result_body(result, id);
    renumber_files(adding, body, stored);
    g_autoptr(GString) packed = g_string_new(NULL);
    ct_pack_body(body, packed);
    uint64_t digest = ct_digest_add(digest_of_function(&function), packed->str, packed->len);
    Known *known = find_known(shared->by_content, CT_FUNCTIONS, function.module, digest);
    if (!known->id) {
        function.name = keep(shared, function.name);
        known->id = append(shared, CT_FUNCTIONS, &function);
        g_ptr_array_add(shared->code->bodies, g_steal_pointer(&result->code->bodies->pdata[id]));
    }
    /* Each result that has a damaged body is to say so. */
    stored->id = result->is_damaged ? 0 : known->id;
    return known->id;
}

/* Ranks meet their code in much the same order, so it is mostly the one after `previous`. */
static void add_locations(Adding *adding)
{
    const GArray *rows = adding->shared->rows[CT_LOCATIONS];
    CtId *ids = adding->ids[CT_LOCATIONS];
    for (CtId id = 1, previous = 0; id < adding->result->rows[CT_LOCATIONS]->len; id++) {
        /* The reader has zeroed its padding. */
        CtLocation *own = &g_array_index(adding->result->rows[CT_LOCATIONS], CtLocation, id);
        own->function = adding->ids[CT_FUNCTIONS][own->function];
        const CtLocation *next = &g_array_index(rows, CtLocation, previous + 1);
        bool is_next =
            previous + 1 < rows->len && next->function == own->function && next->address == own->address;
        ids[id] = previous = is_next ? previous + 1 : ct_number(adding->shared->locations, own);
    }
}

static CtId add_frame(Adding *adding, CtId id)
{
    CtFrame *own = &g_array_index(adding->result->rows[CT_FRAMES], CtFrame, id);
    own->parent = adding->ids[CT_FRAMES][own->parent];
    own->location = adding->ids[CT_LOCATIONS][own->location];
    return ct_number(adding->shared->frames, own);
}

static void add_each(Adding *adding, CtEntity entity, CtId (*add)(Adding *adding, CtId id))
{
    for (CtId id = 1; id <= adding->result->stored_counts[entity]; id++)
        adding->ids[entity][id] = add(adding, id);
}

/* Each id is kept as its difference from the one before, which leaves little to keep. */
static CtSpooled spool_ids(CtCodeTables *code, CtId *ids, size_t count)
{
    for (size_t i = count; i-- > 1;)
        ids[i] -= ids[i - 1];
    g_autoptr(GBytes) frame = ct_codec_compress(code->codec, ids, count * sizeof *ids);
    return ct_spool_add(code->spool, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
}

void ct_shared_code_add(CtSharedCode *shared, CtResult *result)
{
    if (!result->digests)
        ct_result_prepare_to_share(result);
    size_t count = 0;
    for (CtEntity entity = CT_MODULES; entity <= CT_FRAMES; entity++)
        count += result->rows[entity]->len;
    g_autofree CtId *ids = g_new0(CtId, count);
    Adding adding = {shared, result, {[CT_MODULES] = ids}};
    for (CtEntity entity = CT_MODULES; entity < CT_FRAMES; entity++)
        adding.ids[entity + 1] = adding.ids[entity] + result->rows[entity]->len;
    add_each(&adding, CT_MODULES, add_module);
    add_each(&adding, CT_FILES, add_file);
    add_each(&adding, CT_FUNCTIONS, add_function);
    add_locations(&adding);
    add_each(&adding, CT_FRAMES, add_frame);

    size_t size = shared->rows[CT_FUNCTIONS]->len / CHAR_BIT + 1;
    result->functions = g_byte_array_new_take(g_malloc0(size), size);
    for (const CtId *id = adding.ids[CT_FUNCTIONS]; id < adding.ids[CT_LOCATIONS]; id++)
        result->functions->data[*id / CHAR_BIT] |= 1 << *id % CHAR_BIT;
    result->ids = spool_ids(shared->code, adding.ids[CT_LOCATIONS], ids + count - adding.ids[CT_LOCATIONS]);
    for (CtEntity entity = CT_MODULES; entity <= CT_FRAMES; entity++) {
        g_array_unref(result->rows[entity]);
        result->rows[entity] = g_array_ref(shared->rows[entity]);
    }
    ct_code_tables_unref(result->code);
    result->code = g_rc_box_acquire(shared->code);
    g_clear_pointer(&result->digests, g_free);
}

static void keep_phase_name(const char *label, const char *name, void *names)
{
    g_ptr_array_add(names, (void *)label);
    g_ptr_array_add(names, (void *)name);
}

static int compare_events(const void *left, const void *right)
{
    return CT_COMPARE(((const CtSpooledChunk *)left)->event, ((const CtSpooledChunk *)right)->event);
}

static void spool_chunks(CtResult *result)
{
    result->chunks = g_array_new(FALSE, FALSE, sizeof(CtSpooledChunk));
    g_autoptr(sqlite3_stmt) statement = NULL;
    int status = sqlite3_prepare_v2(result->database, "SELECT event, first_time, last_time, data FROM chunks",
                                    -1, &statement, NULL);
    /* The pages of a damaged file may be met again and again. */
    for (uint64_t size = 0;
         statement && size <= result->size && (status = sqlite3_step(statement)) == SQLITE_ROW;) {
        const void *frame = sqlite3_column_blob(statement, 3);
        CtSpooledChunk chunk = {
            sqlite3_column_int64(statement, 0),
            sqlite3_column_int64(statement, 1),
            sqlite3_column_int64(statement, 2),
            ct_spool_add(result->code->spool, frame, sqlite3_column_bytes(statement, 3)),
        };
        g_array_append_val(result->chunks, chunk);
        size += chunk.frame.size + 1;
    }
    if (status != SQLITE_DONE)
        ct_result_note_damage(result, "measurements");
    g_array_sort(result->chunks, compare_events);
}

void ct_result_close_file(CtResult *result, CtResult *previous)
{
    if (previous)
        previous->next = result;
    GPtrArray *names = g_ptr_array_new();
    ct_result_each_phase_name(result, keep_phase_name, names);
    result->phase_names = names;
    spool_chunks(result);
    ct_result_close_database(result);
}
