/* The cube's tables of code: functions, places, sites, listings and source text. */
#include "analysis/page/code_tables.h"
#include "analysis/annotate/listing.h"
#include "base/notes.h"
#include "base/order.h"

enum {
    /* With their source, these come to about 1.5 MB of a page. */
    INSTRUCTION_LIMIT = 120000,
    /* The page shows lines this near to code, and gaps this short: see page/model/annotation.js. */
    CONTEXT_LINES = 4,
    LONGEST_GAP = 40,
};

static const char *keep(CtCube *cube, const char *text)
{
    return ct_table_text(cube->table, text).text;
}

int ct_cube_function(CtCube *cube, const char *name, const char *module)
{
    return ct_number(cube->functions, &(CtCubeFunction){keep(cube, name), keep(cube, module)});
}

static int file_index(const CtCubeSource *source, CtId id)
{
    if (!id)
        return CT_CUBE_NONE;
    const CtFile *file = ct_result_file(source->result, id);
    CtCube *cube = source->cube;
    return ct_number(cube->files,
                     &(CtCubeFile){keep(cube, file->path), source->index, id, keep(cube, file->note)});
}

static int place_index(const CtCubeSource *source, CtSite site)
{
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(CtSite));
    do
        g_array_append_val(chain, site);
    while (ct_site_step_out(source->result, &site));
    int place = CT_CUBE_NONE;
    for (guint i = chain->len; i-- > 0;) {
        const CtSite *step = &g_array_index(chain, CtSite, i);
        int function = ct_cube_function(source->cube, ct_site_name(source->result, step),
                                        ct_site_module_name(source->result, step));
        place = ct_number(source->cube->places,
                          &(CtCubePlace){function, file_index(source, step->file), (int)step->line, place});
    }
    return place;
}

int ct_cube_place_at(const CtCubeSource *source, const CtLocation *location)
{
    return place_index(
        source, ct_site_at(source->result, location->function, location->address, source->cube->no_inline));
}

static int work_index(CtCube *cube, const CtWork *work)
{
    if (!work)
        return CT_CUBE_NONE;
    CtCubeWork record = {ct_class_name(work->class), work->extension, work->mnemonic};
    ct_exact_amounts(work, record.amounts);
    return ct_number(cube->works, &record);
}

static int listing_index(const CtCubeSource *source, const CtSite *site)
{
    CtCube *cube = source->cube;
    const CtFunction *function = ct_result_function(source->result, site->function);
    CtCubeListing listing = {
        .start = function->start,
        .build_id = keep(cube, ct_result_module(source->result, function->module)->build_id),
        .function = ct_cube_function(cube, function->name, ct_site_module_name(source->result, site)),
        .generation = function->generation,
        .result = source->index,
        .id = site->function,
    };
    return ct_number(cube->listings, &listing);
}

int ct_cube_site(const CtCubeSource *source, const CtPoint *point)
{
    CtCubeSite site = {point->site.address, listing_index(source, &point->site),
                       place_index(source, point->site), work_index(source->cube, point->work)};
    return ct_number(source->cube->sites, &site);
}

/* Gives the number of instructions added, which is 0 if there are more than `room`. */
static int disassemble(const CtCubeSource *source, CtCodeCache *code, CtSyntax syntax, int room,
                       CtCubeListing *listing)
{
    int count = ct_code_of(code, listing->id)->count;
    if (count == 0 || count > room) {
        listing->note =
            ct_code_of(code, listing->id)->is_past_limit
                ? "There is too much code to decode, so only the addresses that were hit are listed."
            : count == 0 ? "The result has no code here, so only the addresses that were hit are listed."
                         : "To stay small, the page has the code of the hottest functions only, and for "
                           "this one just the addresses that were hit. 'clocktick annotate' shows it all.";
        return 0;
    }
    g_autoptr(CtAnnotation) annotation = ct_annotation_of_code(code, listing->id, syntax);
    const CtListing *listed = annotation->listings->pdata[0];
    listing->instructions = g_array_sized_new(FALSE, FALSE, sizeof(CtCubeInstruction), listed->count);
    for (const CtListingEntry *entry = listed->entries; entry < listed->entries + listed->count; entry++) {
        CtCubeInstruction instruction = {
            entry->address, keep(source->cube, entry->text), keep(source->cube, entry->label),
            ct_cube_place_at(source, &(CtLocation){listing->id, entry->address}), entry->target};
        g_array_append_val(listing->instructions, instruction);
    }
    return count;
}

static int compare_heat(const void *left, const void *right)
{
    double a = (*(const CtCubeListing *const *)left)->heat, b = (*(const CtCubeListing *const *)right)->heat;
    return CT_COMPARE(b, a);
}

static bool add_listings(CtCube *cube, CtResults *results, CtSyntax syntax, GError **error)
{
    g_autoptr(GPtrArray) hottest = g_ptr_array_new();
    for (uint32_t i = 0; i < ct_numbering_count(cube->listings); i++)
        g_ptr_array_add(hottest, ct_numbered(cube->listings, i));
    g_ptr_array_sort(hottest, compare_heat);
    g_autoptr(CtCodeCache) code = NULL;
    CtCubeSource source = {cube};
    int room = INSTRUCTION_LIMIT;
    for (guint i = 0; i < hottest->len; i++) {
        CtCubeListing *listing = hottest->pdata[i];
        if (!code || listing->result != source.index) {
            g_clear_pointer(&code, ct_code_cache_free);
            source = (CtCubeSource){cube, ct_results_get(results, listing->result, error), listing->result};
            if (!source.result)
                return false;
            code = ct_code_cache_new(source.result);
        }
        room -= disassemble(&source, code, syntax, room, listing);
    }
    return true;
}

static void mark_lines(const CtCube *cube, int index, GByteArray **marks)
{
    while (index != CT_CUBE_NONE) {
        const CtCubePlace *place = ct_numbered(cube->places, index);
        GByteArray *lines = place->file == CT_CUBE_NONE ? NULL : marks[place->file];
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

static void keep_lines_near_code(CtCube *cube)
{
    uint32_t file_count = ct_numbering_count(cube->files);
    g_autoptr(GPtrArray) marks = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (uint32_t i = 0; i < file_count; i++) {
        guint count = ((const CtCubeFile *)ct_numbered(cube->files, i))->lines->len;
        g_ptr_array_add(marks, g_byte_array_new_take(g_malloc0(count), count));
    }
    for (uint32_t i = 0; i < ct_numbering_count(cube->listings); i++) {
        const GArray *instructions = ((const CtCubeListing *)ct_numbered(cube->listings, i))->instructions;
        for (guint at = 0; instructions && at < instructions->len; at++)
            mark_lines(cube, g_array_index(instructions, CtCubeInstruction, at).place,
                       (GByteArray **)marks->pdata);
    }
    for (uint32_t i = 0; i < file_count; i++)
        drop_distant_lines(((CtCubeFile *)ct_numbered(cube->files, i))->lines,
                           ((GByteArray *)marks->pdata[i])->data);
}

bool ct_cube_add_code(CtCube *cube, CtResults *results, CtSyntax syntax, bool sources, GError **error)
{
    if (!add_listings(cube, results, syntax, error))
        return false;
    for (uint32_t i = 0; i < ct_numbering_count(cube->files); i++) {
        CtCubeFile *file = ct_numbered(cube->files, i);
        CtResult *result = sources ? ct_results_get(results, file->result, error) : NULL;
        if (sources && !result)
            return false;
        file->lines = ct_split_source(result ? ct_result_source(result, file->id) : NULL);
        if (sources) /* damage to a source file is found only now */
            ct_notes_extend(cube->table->notes, ct_result_notes(result));
        else
            file->note = "its text was left out by --no-sources.";
    }
    keep_lines_near_code(cube);
    return true;
}
