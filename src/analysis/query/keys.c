#include "analysis/query/keys.h"

#include "analysis/code/exact_columns.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/suggest.h"
#include "phases/spin.h"

static CtLabel number_if(bool known, int64_t number)
{
    return known ? ct_label_integer(number) : (CtLabel){0};
}

/* Ids are a host's own, so each run has its own threads. The runs that repeat one may have the same. */
static guint run_identity(const CtPoint *point, const CtThread *thread)
{
    CtId first = thread->run - MIN(ct_result_run(point->result, thread->run)->repetition, thread->run);
    return ct_hash_add(ct_hash_add(1, point->result_index), first) >> 32;
}

/* "model (4711)", then "model (4711#2)" for the id's next holder, and "model (4711/2)" in a further run. */
static CtLabel holder_label(const char *name, int32_t id, uint32_t generation, guint run, CtTable *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s (%d", name, id);
    if (generation > 0)
        g_string_append_printf(text, "#%u", generation + 1);
    const char *stem = ct_table_text(table, text->str).text;
    GHashTable *runs = g_hash_table_lookup(table->holders, stem);
    if (!runs)
        g_hash_table_insert(table->holders, (void *)stem, runs = g_hash_table_new(NULL, NULL));
    if (!g_hash_table_contains(runs, GUINT_TO_POINTER(run)))
        g_hash_table_insert(runs, GUINT_TO_POINTER(run), GUINT_TO_POINTER(g_hash_table_size(runs) + 1));
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(runs, GUINT_TO_POINTER(run)));
    if (place > 1)
        g_string_append_printf(text, "/%u", place);
    return ct_table_text(table, g_string_append_c(text, ')')->str);
}

static CtLabel thread_label(CtKey key, const CtPoint *point, CtTable *table)
{
    if (!point->key.thread)
        return (CtLabel){0};
    const CtThread *thread = ct_result_thread(point->result, point->key.thread);
    bool of_process = key == CT_KEY_PROCESS || key == CT_KEY_PID;
    int32_t id = of_process ? thread->pid : thread->tid;
    uint32_t generation = of_process ? thread->pid_generation : thread->tid_generation;
    guint run = run_identity(point, thread);
    if (key == CT_KEY_TID || key == CT_KEY_PID)
        return (CtLabel){CT_LABEL_INTEGER, .holder = run + generation, .integer = id};
    return holder_label(of_process ? thread->process_name : thread->name, id, generation, run, table);
}

static CtLabel phase_label(CtKey key, const CtPoint *point, CtTable *table)
{
    guint phase = point->spins ? point->phases->spin : point->key.phase;
    if (key == CT_KEY_PHASE || !phase)
        return number_if(phase, phase);
    return ct_table_text(table, point->phases->phases[phase - 1].label);
}

CtLabel ct_bucket_label(CtKey key, const CtAxis *axis, guint bucket)
{
    return axis ? (CtLabel){CT_LABEL_REAL, .real = axis->marks[bucket - (key == CT_KEY_START)]}
                : (CtLabel){0};
}

static CtLabel source_label(CtKey key, const CtPoint *point, CtTable *table)
{
    const CtSourcePosition *position = &point->position;
    switch (key) {
    case CT_KEY_FUNCTION:
        return ct_table_text(table, ct_position_name(point->result, position));
    case CT_KEY_MODULE:
        return ct_table_text(table, ct_position_module_name(point->result, position));
    case CT_KEY_FILE:
        return ct_table_text(table,
                             position->file ? ct_result_file(point->result, position->file)->path : NULL);
    case CT_KEY_LINE:
        return number_if(position->line > 0, position->line);
    default:
        return (CtLabel){CT_LABEL_HEX, .integer = position->address};
    }
}

static CtLabel cpu_label(CtKey key, const CtPoint *point, CtTable *table G_GNUC_UNUSED)
{
    uint32_t stored = key == CT_KEY_CPU ? point->key.cpu : point->key.socket;
    return number_if(stored > 0, stored - 1);
}

static CtLabel run_label(CtKey key, const CtPoint *point, CtTable *table)
{
    const CtRun *run = ct_result_run(point->result, point->run);
    if (key == CT_KEY_RANK)
        return number_if(run->rank >= 0, run->rank);
    return ct_table_text(table, key == CT_KEY_HOST ? run->host : ct_result_path(point->result));
}

static CtLabel state_label(CtKey key G_GNUC_UNUSED, const CtPoint *point, CtTable *table)
{
    static const char *const names[CT_STATE_COUNT] = {NULL,   "running", "ready", "sleep",
                                                      "lock", "io",      "other"};
    return ct_table_text(table, names[point->key.state]);
}

static CtLabel name_label(CtKey key, const CtPoint *point, CtTable *table)
{
    CtId name = key == CT_KEY_REGION ? point->key.region : point->key.data;
    return ct_table_text(table, name ? ct_result_name(point->result, name) : NULL);
}

static CtLabel activity_label(CtKey key G_GNUC_UNUSED, const CtPoint *point, CtTable *table)
{
    if (point->key.flags & CT_TALLY_BLOCKED)
        return ct_table_text(table, "blocked");
    return ct_table_text(table, point->spins ? CT_SPIN_LABEL : "work");
}

static CtLabel class_label(CtKey key G_GNUC_UNUSED, const CtPoint *point, CtTable *table)
{
    return ct_table_text(table, point->work ? ct_class_name(point->work->class) : NULL);
}

static CtLabel extension_label(CtKey key G_GNUC_UNUSED, const CtPoint *point, CtTable *table)
{
    return ct_table_text(table, point->work ? point->work->extension : NULL);
}

static CtLabel mnemonic_label(CtKey key G_GNUC_UNUSED, const CtPoint *point, CtTable *table)
{
    return ct_table_text(table, point->work ? point->work->mnemonic : NULL);
}

static CtLabel purpose_label(CtKey key, const CtPoint *point, CtTable *table)
{
    const CtWork *work = point->work;
    if (!work)
        return (CtLabel){0};
    return ct_table_text(table, key == CT_KEY_OPERATION   ? ct_operation_name(work->operation)
                                : key == CT_KEY_PRECISION ? ct_precision_name(work->precision)
                                                          : ct_exact_columns[ct_exact_mix_column(work)].name);
}

static CtLabel loop_label(CtKey key, const CtPoint *point, CtTable *table)
{
    CtLoopPart part;
    const CtLoop *loop = ct_loop_at(point->loops, &point->position, &part);
    if (!loop)
        return (CtLabel){0};
    return ct_table_text(table, key == CT_KEY_LOOP   ? loop->name
                                : key == CT_KEY_NEST ? loop->nest
                                                     : ct_loop_part_name(part));
}

static CtLabel total_label(CtKey key G_GNUC_UNUSED, const CtPoint *point G_GNUC_UNUSED, CtTable *table)
{
    return ct_table_text(table, "total");
}

static CtLabel edge_label(CtKey key, const CtPoint *point, CtTable *table G_GNUC_UNUSED)
{
    return ct_bucket_label(key, point->axis, point->key.bucket);
}

const CtKeyInfo ct_keys[CT_KEY_COUNT] = {
    [CT_KEY_LOOP] = {"loop", CT_KEY_OF_INSTRUCTION, CT_NEED_LOOP, loop_label,
                     .brings =
                         CT_KEY_BIT(CT_KEY_NEST) | CT_KEY_BIT(CT_KEY_FUNCTION) | CT_KEY_BIT(CT_KEY_MODULE),
                     .is_path = true},
    [CT_KEY_NEST] = {"nest", CT_KEY_OF_SOURCE, CT_NEED_LOOP, loop_label, .is_path = true},
    [CT_KEY_FUNCTION] = {"function", CT_KEY_OF_SOURCE, CT_NEED_SOURCE, source_label,
                         .brings = CT_KEY_BIT(CT_KEY_MODULE), .perf_name = "sym"},
    [CT_KEY_MODULE] = {"module", CT_KEY_OF_SOURCE, CT_NEED_CODE, source_label, .perf_name = "dso"},
    [CT_KEY_FILE] = {"file", CT_KEY_OF_SOURCE, CT_NEED_SOURCE, source_label, .perf_name = "srcfile",
                     .is_path = true},
    [CT_KEY_LINE] = {"line", CT_KEY_OF_SOURCE, CT_NEED_SOURCE, source_label,
                     .brings = CT_KEY_BIT(CT_KEY_FILE), .perf_name = "srcline", .is_number = true},
    [CT_KEY_ADDRESS] = {"address", CT_KEY_OF_SOURCE, CT_NEED_CODE, source_label,
                        .brings = CT_KEY_BIT(CT_KEY_FUNCTION) | CT_KEY_BIT(CT_KEY_MODULE),
                        .perf_name = "addr", .is_number = true},
    [CT_KEY_THREAD] = {"thread", CT_KEY_OF_CONTEXT, CT_NEED_THREAD, thread_label,
                       .brings = CT_KEY_BIT(CT_KEY_TID)},
    [CT_KEY_TID] = {"tid", CT_KEY_OF_CONTEXT, CT_NEED_THREAD, thread_label, .is_number = true, .is_id = true},
    [CT_KEY_PROCESS] = {"process", CT_KEY_OF_CONTEXT, CT_NEED_THREAD, thread_label,
                        .brings = CT_KEY_BIT(CT_KEY_PID), .perf_name = "comm"},
    [CT_KEY_PID] = {"pid", CT_KEY_OF_CONTEXT, CT_NEED_THREAD, thread_label, .is_number = true, .is_id = true},
    [CT_KEY_CPU] = {"cpu", CT_KEY_OF_CONTEXT, CT_NEED_CPU, cpu_label, .is_number = true},
    [CT_KEY_SOCKET] = {"socket", CT_KEY_OF_CONTEXT, CT_NEED_CPU, cpu_label, .is_number = true},
    [CT_KEY_RANK] = {"rank", CT_KEY_OF_CONTEXT, 0, run_label, .is_number = true},
    [CT_KEY_HOST] = {"host", CT_KEY_OF_CONTEXT, 0, run_label},
    [CT_KEY_RESULT] = {"result", CT_KEY_OF_CONTEXT, 0, run_label, .is_path = true},
    [CT_KEY_STATE] = {"state", CT_KEY_OF_CONTEXT, CT_NEED_STATE, state_label, .spans_ranks = true},
    [CT_KEY_REGION] = {"region", CT_KEY_OF_CONTEXT, CT_NEED_REGION, name_label, .spans_ranks = true},
    [CT_KEY_DATA] = {"data", CT_KEY_OF_CONTEXT, CT_NEED_DATA, name_label, .spans_ranks = true},
    [CT_KEY_PHASE] = {"phase", CT_KEY_OF_TIME, CT_NEED_PHASE, phase_label, .brings = CT_KEY_BIT(CT_KEY_LABEL),
                      .is_number = true},
    [CT_KEY_LABEL] = {"label", CT_KEY_OF_TIME, CT_NEED_PHASE, phase_label},
    [CT_KEY_ACTIVITY] = {"activity", CT_KEY_OF_TIME, CT_NEED_SPIN, activity_label},
    [CT_KEY_CLASS] = {"class", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, class_label},
    [CT_KEY_EXTENSION] = {"extension", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, extension_label},
    [CT_KEY_MNEMONIC] = {"mnemonic", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, mnemonic_label},
    [CT_KEY_OPERATION] = {"operation", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, purpose_label},
    [CT_KEY_PRECISION] = {"precision", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, purpose_label},
    [CT_KEY_MIX] = {"mix", CT_KEY_OF_INSTRUCTION, CT_NEED_WORK, purpose_label},
    [CT_KEY_PART] = {"part", CT_KEY_OF_INSTRUCTION, CT_NEED_LOOP, loop_label},
    [CT_KEY_TOTAL] = {"total", CT_KEY_OF_TIME, 0, total_label},
    [CT_KEY_START] = {"start", CT_KEY_OF_TIME, 0, edge_label},
    [CT_KEY_END] = {"end", CT_KEY_OF_TIME, 0, edge_label},
};

CtLabel ct_key_label(CtKey key, const CtPoint *point, CtTable *table)
{
    return ct_keys[key].label(key, point, table);
}

unsigned ct_key_needs_of(CtKeySubject subject)
{
    unsigned needs = 0;
    for (CtKey key = 0; key < CT_KEY_COUNT; key++)
        needs |= ct_keys[key].subject == subject ? ct_keys[key].need : 0;
    return needs;
}

bool ct_key_set_has_subject(CtKeySet keys, CtKeySubject subject)
{
    for (CtKey key = 0; key < CT_KEY_COUNT; key++)
        if (keys & CT_KEY_BIT(key) && ct_keys[key].subject == subject)
            return true;
    return false;
}

bool ct_key_find(const char *name, CtKey *key, GError **error)
{
    g_autofree char *word = g_strstrip(g_ascii_strdown(name, -1));
    const char *sought = g_str_equal(word, "symbol") ? "function" : word;
    const char *names[CT_KEY_COUNT + 1] = {0};
    for (*key = 0; *key < CT_KEY_START; (*key)++) {
        names[*key] = ct_keys[*key].name;
        if (g_str_equal(sought, ct_keys[*key].name) || g_strcmp0(sought, ct_keys[*key].perf_name) == 0)
            return true;
    }
    g_autofree char *suggestion = ct_suggest(word, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return ct_fail(error, CT_ERROR_USAGE, "there is no key '%s'.%s The keys are %s.", name, suggestion, all);
}

bool ct_key_list_has(const CtKeyList *list, CtKey key)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->keys[i] == key)
            return true;
    return false;
}

static void add_key(CtKeyList *list, CtKey key)
{
    if (!ct_key_list_has(list, key))
        list->keys[list->count++] = key;
}

bool ct_key_list_parse(const char *text, CtKeyList *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit(*text ? text : " ", ",", -1);
    CtKeySet brought = 0;
    for (char **name = names; *name; name++) {
        CtKey key;
        if (!ct_key_find(*name, &key, error))
            return false;
        add_key(list, key);
        list->asked |= CT_KEY_BIT(key);
        brought |= ct_keys[key].brings;
    }
    for (CtKey key = 0; key < CT_KEY_COUNT; key++)
        if (brought & CT_KEY_BIT(key))
            add_key(list, key);
    return true;
}

const char *ct_key_name(CtKey key)
{
    return ct_keys[key].name;
}

CtNeed ct_key_need(CtKey key)
{
    return ct_keys[key].need;
}

void ct_key_list_add_headings(const CtKeyList *list, CtTable *table)
{
    for (unsigned i = 0; i < list->count; i++) {
        CtKey key = list->keys[i];
        CtLabelHeading heading = {
            .name = ct_keys[key].name,
            .not_in_text = ct_keys[key].is_id && !(list->asked & CT_KEY_BIT(key)),
            .is_path = ct_keys[key].is_path,
        };
        ct_table_add_heading(table, &heading);
    }
}
