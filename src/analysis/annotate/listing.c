#include "analysis/annotate/listing.h"

#include <math.h>
#include <string.h>

#include "analysis/annotate/function_choice.h"
#include "analysis/code/loop_statements.h"
#include "analysis/code/loops.h"
#include "analysis/code/skid.h"
#include "base/notes.h"
#include "base/numbering.h"
#include "base/order.h"

enum {
    HEADING_ADDRESS,
    HEADING_INSTRUCTION,
    HEADING_LABEL,
    HEADING_FUNCTION,
    HEADING_MODULE,
    HEADING_FILE,
    HEADING_LINE,
    HEADING_SOURCE,
    HEADING_MARKS,
    HEADING_COUNT,
};

/* An instruction with this much of a column has its window of candidates shown. */
static const double window_share = 0.05;

void ct_listing_add_headings(CtTable *table)
{
    static const char *const names[HEADING_COUNT] = {"address", "instruction", "label",  "function", "module",
                                                     "file",    "line",        "source", "marks"};
    for (int i = 0; i < HEADING_COUNT; i++)
        ct_table_add_heading(table, &(CtLabelHeading){.name = names[i]});
}

typedef struct {
    const char *function;
    CtId file;
    uint32_t line;
    const CtSourceLine *found;
} KnownLine;

typedef struct {
    CtAnnotation *annotation;
    CtResult *result;
    const CtFlowGraph *graph;
    const CtBody *body;
    CtListing *listing;
    GHashTable *files;  /* by id, the lines of its text */
    CtNumbering *lines; /* KnownLine */
    /* Of the entry last placed in the source. Its neighbours mostly share its span. */
    const CtSpan *span;
    const CtListingEntry *placed;
    const char *placed_in;
    CtId noted_file;
} Builder;

static const char *keep(const Builder *builder, const char *text)
{
    return ct_table_text(builder->annotation->table, text).text;
}

static CtLabel label_of_kept(const char *text)
{
    return (CtLabel){text ? CT_LABEL_TEXT : CT_LABEL_MISSING, .text = text};
}

static const char *line_text(Builder *builder, CtId file, uint32_t line)
{
    GPtrArray *lines = g_hash_table_lookup(builder->files, GUINT_TO_POINTER(file));
    if (!lines) {
        lines = ct_split_source(ct_result_source(builder->result, file));
        g_hash_table_insert(builder->files, GUINT_TO_POINTER(file), lines);
    }
    return line <= lines->len ? lines->pdata[line - 1] : NULL;
}

static const CtSourceLine *line_by_text(Builder *builder, const char *function, CtId file, uint32_t line)
{
    const char *path = ct_result_file(builder->result, file)->path;
    g_autofree char *key = g_strdup_printf("%s:%u:%s", path, line, function);
    CtSourceLine *found = g_hash_table_lookup(builder->annotation->lines, key);
    if (found)
        return found;
    found = g_new(CtSourceLine, 1);
    *found = (CtSourceLine){keep(builder, function), keep(builder, path), line,
                            keep(builder, line_text(builder, file, line))};
    g_hash_table_insert(builder->annotation->lines, g_steal_pointer(&key), found);
    return found;
}

static const CtSourceLine *source_line(Builder *builder, const char *function, CtId file, uint32_t line)
{
    if (!file || !line)
        return NULL;
    KnownLine *known =
        ct_numbered(builder->lines, ct_number(builder->lines, &(KnownLine){function, file, line}));
    return known->found = known->found ?: line_by_text(builder, function, file, line);
}

static void note_file(Builder *builder, CtId id)
{
    if (id == builder->noted_file)
        return;
    builder->noted_file = id;
    const CtFile *file = ct_result_file(builder->result, id);
    if (id && *file->note)
        ct_notes_add(builder->annotation->table->notes, "%s: %s", file->path, file->note);
}

/* Finds the entry's lines. Returns the innermost function's name, or NULL if the code is no part of the
 * annotated function. */
static const char *place_in_source(Builder *builder, CtListingEntry *entry)
{
    const CtSpan *span = ct_result_span(builder->result, builder->graph->code->function, entry->address);
    if (span == builder->span) {
        entry->source = builder->placed->source;
        entry->call_site = builder->placed->call_site;
        return builder->placed_in;
    }
    const CtInline *inlines = builder->body->inlines;
    const char *host = builder->listing->function, *wanted = builder->annotation->function;
    const char *innermost = span->inlined ? inlines[span->inlined - 1].name : host;
    entry->source = source_line(builder, innermost, span->file, span->line);
    bool is_wanted = ct_function_includes(wanted, innermost);
    for (uint32_t at = span->inlined; at && !is_wanted; at = inlines[at - 1].parent) {
        const CtInline *call = &inlines[at - 1];
        const char *caller = call->parent ? inlines[call->parent - 1].name : host;
        is_wanted = ct_function_includes(wanted, caller);
        if (is_wanted || !call->parent)
            entry->call_site = source_line(builder, caller, call->call_file, call->call_line);
    }
    if (is_wanted && !entry->call_site)
        note_file(builder, span->file);
    builder->span = span;
    builder->placed = entry;
    return builder->placed_in = is_wanted ? innermost : NULL;
}

static void label_targets(Builder *builder)
{
    const GArray *jumps = builder->graph->jumps;
    CtListingEntry *entries = builder->listing->entries;
    for (unsigned i = 0, number = 0; i < jumps->len; i++) {
        const CtJump *jump = &g_array_index(jumps, CtJump, i);
        entries[jump->source].target = jump->target;
        if (!entries[jump->target].label) {
            g_autofree char *label = g_strdup_printf(".L%u", ++number);
            entries[jump->target].label = keep(builder, label);
        }
    }
}

static int compare_reference(const void *offset, const void *reference)
{
    uint32_t a = *(const uint32_t *)offset, b = ((const CtReference *)reference)->offset;
    return CT_COMPARE(a, b);
}

static const char *operand_name(const Builder *builder, int index)
{
    const CtInstruction *instructions = builder->graph->code->instructions;
    const CtListingEntry *entries = builder->listing->entries;
    int target = entries[index].target;
    if (target != CT_CODE_NOWHERE)
        return instructions[index].operand == instructions[target].address ? entries[target].label : NULL;
    if (builder->body->reference_count == 0)
        return NULL;
    uint32_t offset = instructions[index].address - instructions[0].address;
    const CtReference *reference = bsearch(&offset, builder->body->references, builder->body->reference_count,
                                           sizeof(CtReference), compare_reference);
    return reference ? reference->name : NULL;
}

static void copy_code(Builder *builder, int index)
{
    const CtCode *code = builder->graph->code;
    CtListingEntry *entry = &builder->listing->entries[index];
    entry->length = MIN(code->instructions[index].length, sizeof entry->bytes);
    memcpy(entry->bytes, ct_code_bytes(code, index), entry->length);
    entry->operand = keep(builder, operand_name(builder, index));
    if (code->instructions[index].flow == CT_FLOW_STOP &&
        !ct_instruction_decode(code->arch, entry->bytes, entry->length, entry->address, &(CtInstruction){0}))
        ct_notes_add(builder->annotation->table->notes,
                     "The decoder does not know the code shown as .byte, and the instructions just after "
                     "it may be misread.");
}

static void start_entries(Builder *builder)
{
    const CtFlowGraph *graph = builder->graph;
    const CtCode *code = graph->code;
    CtListingEntry *entries = builder->listing->entries;
    g_autoptr(CtLoopForest) forest = ct_loop_forest_new(graph);
    for (int i = 0; i < code->count; i++) {
        int loop = forest->loop_of[graph->block_of[i]];
        entries[i] = (CtListingEntry){
            .address = code->instructions[i].address,
            .target = CT_CODE_NOWHERE,
            .loop = loop == CT_CODE_NOWHERE ? CT_CODE_NOWHERE : graph->blocks[forest->loops[loop].head].first,
        };
    }
    label_targets(builder);
    for (int i = 0; i < code->count; i++)
        copy_code(builder, i);
    if (ct_result_function(builder->result, code->function)->is_brief)
        ct_notes_add(
            builder->annotation->table->notes,
            "Its lines and the names of its operands were not stored, since it is the system's code and "
            "hardly ran. 'record' without --exact stores them for every function that it samples.");
    builder->listing->count = code->count;
}

static CtLabel marks_label(CtTable *table, const CtRow *row, bool is_candidate)
{
    static const char *const words[CT_BLAME_COUNT] = {
        [CT_BLAME_CERTAIN] = "moved", [CT_BLAME_REPEATING] = "repeating", [CT_BLAME_LIKELY] = "likely",
        [CT_BLAME_SPLIT] = "split",   [CT_BLAME_UNKNOWN] = "unknown",     [CT_BLAME_NO_CODE] = "no-code",
    };
    uint32_t marks = 0;
    for (guint i = 0; i < table->columns->len; i++)
        marks |= row->cells[i].marks;
    const char *list[CT_BLAME_COUNT + 2] = {0};
    int count = 0;
    for (int blame = 0; blame < CT_BLAME_COUNT; blame++)
        if (words[blame] && (marks & 1U << blame))
            list[count++] = words[blame];
    if (is_candidate)
        list[count] = "candidate";
    return ct_table_list(table, list);
}

/* `reach` holds, for each instruction, the longest window that has been walked from it. */
static void mark_window(Builder *builder, int index, int length, int *reach)
{
    if (length <= reach[index])
        return;
    reach[index] = length;
    builder->listing->entries[index].is_candidate = true;
    if (ct_flow_falls_into(builder->graph, index))
        mark_window(builder, index - 1, length - 1, reach);
    int count;
    const CtJump *jumps = ct_flow_jumps_to(builder->graph, index, &count);
    for (int i = 0; i < count; i++)
        mark_window(builder, jumps[i].source, length - 1, reach);
}

static void mark_candidates(Builder *builder, const GPtrArray *measured, guint address_heading)
{
    const CtTable *table = builder->annotation->table;
    g_autofree int *reach = g_new0(int, builder->listing->count);
    for (guint r = 0; r < measured->len; r++) {
        const CtRow *row = measured->pdata[r];
        int index = ct_code_find(builder->graph->code, row->labels[address_heading].integer);
        for (guint i = 0; i < table->columns->len && index != CT_CODE_NOWHERE; i++) {
            const CtColumn *column = ct_table_column(table, i);
            if (ct_column_has_window(column) && row->cells[i].value >= window_share * column->total)
                mark_window(builder, index, CT_SKID_WINDOW_LENGTH, reach);
        }
    }
}

/* `measured` is NULL for an instruction that nothing hit. */
static void add_row(Builder *builder, CtListingEntry *entry, const CtRow *measured)
{
    const char *function = place_in_source(builder, entry);
    if (!function)
        return;
    CtTable *table = builder->annotation->table;
    CtRow *row = ct_table_add_row(table);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        bool is_zero = ct_column_has_shares(column) && !isnan(column->total);
        row->cells[i] = measured ? measured->cells[i] : (CtCell){.value = is_zero ? 0 : NAN};
    }
    row->labels[HEADING_ADDRESS] = (CtLabel){CT_LABEL_HEX, .integer = entry->address};
    row->labels[HEADING_LABEL] = label_of_kept(entry->label);
    row->labels[HEADING_FUNCTION] =
        entry->source ? label_of_kept(entry->source->function) : ct_table_text(table, function);
    row->labels[HEADING_MODULE] = label_of_kept(builder->listing->module);
    if (entry->source) {
        row->labels[HEADING_FILE] = label_of_kept(entry->source->file);
        row->labels[HEADING_LINE] = ct_label_integer(entry->source->line);
        row->labels[HEADING_SOURCE] = label_of_kept(entry->source->text);
    }
    row->labels[HEADING_MARKS] = marks_label(table, row, entry->is_candidate);
    entry->row = row;
    builder->listing->heat += ct_annotation_heat(builder->annotation, entry);
}

static int compare_entries(const void *left, const void *right)
{
    uint64_t a = ((const CtListingEntry *)left)->address, b = ((const CtListingEntry *)right)->address;
    return CT_COMPARE(a, b);
}

/* Gives an entry to each measured address that starts no instruction, as all do where there is no code. */
static void add_bare_addresses(Builder *builder, const GPtrArray *measured, guint address_heading)
{
    CtListing *listing = builder->listing;
    int decoded = listing->count;
    for (guint i = 0; i < measured->len; i++) {
        uint64_t address = ((const CtRow *)measured->pdata[i])->labels[address_heading].integer;
        if (ct_code_find(builder->graph->code, address) == CT_CODE_NOWHERE)
            listing->entries[listing->count++] =
                (CtListingEntry){.address = address, .target = CT_CODE_NOWHERE, .loop = CT_CODE_NOWHERE};
    }
    if (listing->count == decoded)
        return;
    qsort(listing->entries, listing->count, sizeof(CtListingEntry), compare_entries);
    g_autofree int *moved_to = g_new(int, decoded + 1);
    for (int i = 0, old = 0; i < listing->count; i++)
        if (listing->entries[i].length)
            moved_to[old++] = i;
    for (int i = 0; i < listing->count; i++) {
        CtListingEntry *entry = &listing->entries[i];
        entry->target = entry->target == CT_CODE_NOWHERE ? CT_CODE_NOWHERE : moved_to[entry->target];
        entry->loop = entry->loop == CT_CODE_NOWHERE ? CT_CODE_NOWHERE : moved_to[entry->loop];
    }
}

CtListing *ct_listing_new(CtAnnotation *annotation, CtCodeCache *code, CtId function,
                          const GPtrArray *measured, guint address_heading)
{
    CtResult *result = ct_code_cache_result(code);
    g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(CtNumbering) lines = ct_numbering_new(sizeof(KnownLine), offsetof(KnownLine, found));
    CtListing *listing = g_new(CtListing, 1);
    Builder builder = {
        annotation, result, ct_code_graph(code, function), ct_result_body(result, function), listing,
        files,      lines};
    const CtFunction *symbol = ct_result_function(result, function);
    g_autofree char *module = g_path_get_basename(ct_result_module(result, symbol->module)->path);
    *listing = (CtListing){
        .function = keep(&builder, symbol->name),
        .module = keep(&builder, module),
        .is_cold_part = symbol->kind == CT_FUNCTION_FRAGMENT,
        .arch = builder.graph->code->arch,
        .entries = g_new(CtListingEntry, builder.graph->code->count + measured->len),
    };
    g_autoptr(GHashTable) by_address = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < measured->len; i++) {
        CtRow *row = measured->pdata[i];
        g_hash_table_insert(by_address, &row->labels[address_heading].integer, row);
    }
    start_entries(&builder);
    mark_candidates(&builder, measured, address_heading);
    add_bare_addresses(&builder, measured, address_heading);
    if (builder.graph->code->count == 0)
        ct_notes_add(annotation->table->notes,
                     "%s for %s in %s, so only the addresses that were hit are listed.",
                     builder.graph->code->is_past_limit
                         ? "There is too much code to decode (see 'clocktick help limits')"
                         : "The result has no code",
                     symbol->name, module);
    for (CtListingEntry *entry = listing->entries; entry < listing->entries + listing->count; entry++)
        add_row(&builder, entry, g_hash_table_lookup(by_address, &entry->address));
    return listing;
}

void ct_listing_spell_rows(CtAnnotation *annotation)
{
    for (guint i = 0; i < annotation->listings->len; i++) {
        const CtListing *listing = annotation->listings->pdata[i];
        for (const CtListingEntry *entry = listing->entries; entry < listing->entries + listing->count;
             entry++)
            if (entry->row)
                entry->row->labels[HEADING_INSTRUCTION] =
                    label_of_kept(ct_annotation_spell(annotation, listing, entry));
    }
}

void ct_listing_free(CtListing *listing)
{
    g_free(listing->entries);
    g_free(listing);
}
