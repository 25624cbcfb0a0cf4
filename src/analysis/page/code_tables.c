#include "analysis/page/code_tables.h"

#include <string.h>

#include "analysis/annotate/annotate.h"
#include "analysis/code/loop_statements.h"
#include "base/notes.h"
#include "base/order.h"

enum {
    /* With their source, these come to about 1.5 MB of a page. */
    INSTRUCTION_LIMIT = 120000,
    /* The page shows lines this near to code, and gaps this short: see page/model/annotation.js. */
    CONTEXT_LINES = 4,
    LONGEST_GAP = 40,
};

static const char *keep(CtPageData *page_data, const char *text)
{
    return ct_table_text(page_data->table, text).text;
}

int ct_page_data_function(CtPageData *page_data, const char *name, const char *module)
{
    return ct_number(page_data->functions, &(CtPageFunction){keep(page_data, name), keep(page_data, module)});
}

static int file_index(const CtPageSource *source, CtId id)
{
    if (!id)
        return CT_PAGE_NONE;
    const CtFile *file = ct_result_file(source->result, id);
    CtPageData *page_data = source->page_data;
    return ct_number(page_data->files, &(CtPageFile){keep(page_data, file->path), source->index, id,
                                                     keep(page_data, file->note)});
}

static int place_index(const CtPageSource *source, CtSourcePosition position)
{
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(CtSourcePosition));
    do
        g_array_append_val(chain, position);
    while (ct_position_step_out(source->result, &position));
    int place = CT_PAGE_NONE;
    for (guint i = chain->len; i-- > 0;) {
        const CtSourcePosition *step = &g_array_index(chain, CtSourcePosition, i);
        int function = ct_page_data_function(source->page_data, ct_position_name(source->result, step),
                                             ct_position_module_name(source->result, step));
        place = ct_number(source->page_data->places,
                          &(CtPagePlace){function, file_index(source, step->file), (int)step->line, place});
    }
    return place;
}

int ct_page_data_place_at(const CtPageSource *source, const CtLocation *location)
{
    return place_index(source, ct_position_at(source->result, location->function, location->address,
                                              source->page_data->no_inline));
}

static int work_index(CtPageData *page_data, const CtPoint *point)
{
    CtPageWork record;
    memset(&record, 0, sizeof record); /* its padding is compared too */
    record.is_decoded = point->work != NULL;
    for (CtKey key = 0; key < CT_KEY_COUNT; key++) {
        if (ct_keys[key].subject != CT_KEY_OF_INSTRUCTION)
            continue;
        CtLabel label = ct_key_label(key, point, page_data->table);
        g_autofree char *text = ct_label_to_string(&label);
        record.labels[key] = keep(page_data, text);
    }
    ct_exact_amounts(point->work, point->spins, record.amounts);
    return ct_number(page_data->works, &record);
}

static int listing_index(const CtPageSource *source, const CtSourcePosition *position)
{
    CtPageData *page_data = source->page_data;
    const CtFunction *function = ct_result_function(source->result, position->function);
    CtPageListing listing = {
        .start = function->start,
        .build_id = keep(page_data, ct_result_module(source->result, function->module)->build_id),
        .function = ct_page_data_function(page_data, function->name,
                                          ct_position_module_name(source->result, position)),
        .generation = function->generation,
        .id = position->function,
        .is_brief = function->is_brief,
    };
    return ct_number(page_data->listings, &listing);
}

int ct_page_data_position(const CtPageSource *source, const CtPoint *point)
{
    CtPagePosition position = {point->position.address, listing_index(source, &point->position),
                               place_index(source, point->position), CT_PAGE_NONE};
    int index = ct_number(source->page_data->positions, &position);
    CtPagePosition *known = ct_numbered(source->page_data->positions, index);
    /* The amounts are for blocks, and a sample may spin where they do not. */
    if (known->work == CT_PAGE_NONE || point->key.extent)
        known->work = work_index(source->page_data, point);
    return index;
}

static const char *why_not_listed(const CtCode *code, int count)
{
    if (code->is_past_limit)
        return "There is too much code to decode, so only the addresses that were hit are listed.";
    if (count == 0)
        return "The result has no code here, so only the addresses that were hit are listed.";
    return "To stay small, the page has the code of the hottest functions only, and for "
           "this one just the addresses that were hit. 'clocktick annotate' shows it all.";
}

/* Gives the number of instructions added, which is 0 if there are more than `room`. */
static int disassemble(const CtPageSource *source, CtCodeCache *code, CtSyntax syntax, int room,
                       CtPageListing *listing)
{
    int count = ct_code_of(code, listing->id)->count;
    if (count == 0 || count > room) {
        listing->note = why_not_listed(ct_code_of(code, listing->id), count);
        return 0;
    }
    g_autoptr(CtAnnotation) annotation = ct_annotation_of_code(code, listing->id, syntax);
    const CtListing *listed = annotation->listings->pdata[0];
    listing->instructions = g_array_sized_new(FALSE, FALSE, sizeof(CtPageInstruction), listed->count);
    for (const CtListingEntry *entry = listed->entries; entry < listed->entries + listed->count; entry++) {
        CtPageInstruction instruction = {
            entry->address, keep(source->page_data, ct_annotation_spell(annotation, listed, entry)),
            keep(source->page_data, entry->label),
            ct_page_data_place_at(source, &(CtLocation){listing->id, entry->address}), entry->target};
        g_array_append_val(listing->instructions, instruction);
    }
    return count;
}

static int compare_heat(const void *left, const void *right)
{
    double a = (*(const CtPageListing *const *)left)->heat, b = (*(const CtPageListing *const *)right)->heat;
    return CT_COMPARE(b, a);
}

static bool add_listings(CtPageData *page_data, CtResults *results, CtSyntax syntax, GError **error)
{
    g_autoptr(GPtrArray) hottest = g_ptr_array_new();
    for (uint32_t i = 0; i < ct_numbering_count(page_data->listings); i++)
        g_ptr_array_add(hottest, ct_numbered(page_data->listings, i));
    g_ptr_array_sort(hottest, compare_heat);
    CtPageSource source = {page_data, ct_results_get(results, 0, error)};
    int room = INSTRUCTION_LIMIT;
    for (guint i = 0; source.result && i < hottest->len; i++)
        room -= disassemble(&source, ct_code_cache_of(source.result), syntax, room, hottest->pdata[i]);
    return source.result != NULL;
}

static void mark_lines(const CtPageData *page_data, int index, GByteArray **marks)
{
    while (index != CT_PAGE_NONE) {
        const CtPagePlace *place = ct_numbered(page_data->places, index);
        GByteArray *lines = place->file == CT_PAGE_NONE ? NULL : marks[place->file];
        if (lines && place->line > 0 && (guint)place->line <= lines->len)
            lines->data[place->line - 1] = true;
        index = place->caller;
    }
}

static void drop_distant_lines(GPtrArray *lines, const uint8_t *marked)
{
    for (guint start = 0, end; start < lines->len; start = end + 1) {
        for (end = start; end < lines->len && !marked[end];)
            end++;
        bool follows_code = start > 0, precedes_code = end < lines->len;
        if (follows_code && precedes_code && end - start < LONGEST_GAP)
            continue;
        for (guint at = start + follows_code * CONTEXT_LINES; at + precedes_code * CONTEXT_LINES < end; at++)
            g_clear_pointer(&lines->pdata[at], g_free);
    }
}

static void keep_lines_near_code(CtPageData *page_data)
{
    uint32_t file_count = ct_numbering_count(page_data->files);
    g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (uint32_t i = 0; i < file_count; i++) {
        guint count = ((const CtPageFile *)ct_numbered(page_data->files, i))->lines->len;
        g_ptr_array_add(marks, g_byte_array_new_take(g_malloc0(count), count));
    }
    for (uint32_t i = 0; i < ct_numbering_count(page_data->listings); i++) {
        const GArray *instructions =
            ((const CtPageListing *)ct_numbered(page_data->listings, i))->instructions;
        for (guint at = 0; instructions && at < instructions->len; at++)
            mark_lines(page_data, g_array_index(instructions, CtPageInstruction, at).place,
                       (GByteArray **)marks->pdata);
    }
    for (uint32_t i = 0; i < file_count; i++)
        drop_distant_lines(((CtPageFile *)ct_numbered(page_data->files, i))->lines,
                           ((GByteArray *)marks->pdata[i])->data);
}

bool ct_page_data_add_code(CtPageData *page_data, CtResults *results, CtSyntax syntax, bool sources,
                           GError **error)
{
    if (!add_listings(page_data, results, syntax, error))
        return false;
    for (uint32_t i = 0; i < ct_numbering_count(page_data->files); i++) {
        CtPageFile *file = ct_numbered(page_data->files, i);
        CtResult *result = sources ? ct_results_get(results, file->result, error) : NULL;
        if (sources && !result)
            return false;
        file->lines = ct_split_source(result ? ct_result_source(result, file->id) : NULL);
        if (sources) /* damage to a source file is found only now */
            ct_notes_extend(page_data->table->notes, ct_result_notes(result));
        else
            file->note = "its text was left out by --no-sources.";
    }
    keep_lines_near_code(page_data);
    return true;
}
