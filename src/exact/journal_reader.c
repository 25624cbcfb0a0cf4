/* Reads an address space's journal. It lies in memory that the program could have overwritten, so its records
 * are checked. */
#include "base/notes.h"
#include "exact/translated_code.h"
#include "exact/translated_code_private.h"
#include "phases/signature.h"
#include "phases/spin.h"

static bool add_module(CtTranslatedCode *code, const CtModuleRecord *module)
{
    if (module->record.size <= sizeof *module ||
        !memchr(module->path, '\0', module->record.size - sizeof *module))
        return false;
    CtRawMapping mapping = {code->pid,    module->start,  module->size,  module->file_offset,
                            module->path, module->device, module->inode, .claimed_user = module->user};
    CtLoadedImage loaded = ct_executed_file(code->services->executed, &mapping);
    g_array_append_val(code->modules, loaded);
    return true;
}

/* Functions are not known yet, so all of a runtime's library is taken for waiting. */
static void add_traits(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    CtLoadedImage origin = ct_translated_code_origin(code, fragment->module);
    const char *path = ct_image_path(origin.image);
    if (code->named_image != origin.image) {
        code->named_image = origin.image;
        code->image_feature = ct_feature(strrchr(path, '/') ?: path, 0);
        code->image_waits = ct_spin_rule(path, "") >= CT_SPINS_IF_IT_PAUSES;
    }
    bool waits =
        code->image_waits || ct_code_pauses(CT_ARCH_X86_64, ct_fragment_code(fragment), fragment->code_size);
    for (unsigned i = 0; i < fragment->translation.counter_count; i++) {
        const CtFragmentBlock *block = &ct_fragment_blocks(fragment)[i];
        uint32_t feature =
            code->image_feature ^ ct_feature("", fragment->address + block->offset - origin.bias);
        ct_counter_traits_add_block(code->traits, feature, block->instructions, waits);
    }
}

/* `before` and `after` are the sizes on either side of its pieces. */
static bool has_layout(const CtTranslatedCode *code, const CtTranslationRecord *translation, size_t before,
                       size_t after)
{
    return translation->first_counter == ct_translated_code_counter_count(code) &&
           translation->pieces_at == before &&
           translation->record.size >= before + translation->pieces_size + after;
}

static void add_translation(CtTranslatedCode *code, const CtTranslationRecord *translation)
{
    g_ptr_array_add(code->translations, (void *)translation);
    g_array_set_size(code->locations, code->locations->len + translation->counter_count);
}

static bool add_fragment(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    const CtTranslationRecord *translation = &fragment->translation;
    if (translation->record.size < sizeof *fragment)
        return false;
    size_t blocks_size = translation->counter_count * sizeof(CtFragmentBlock);
    if (!has_layout(code, translation, sizeof *fragment + blocks_size, fragment->code_size))
        return false;
    for (unsigned i = 0; i < translation->counter_count; i++) {
        const CtFragmentBlock *block = &ct_fragment_blocks(fragment)[i];
        if (block->size == 0 || block->offset + block->size > fragment->code_size)
            return false;
    }
    add_translation(code, translation);
    add_traits(code, fragment);
    return true;
}

static bool add_region(CtTranslatedCode *code, const CtRegionRecord *region)
{
    const CtTranslationRecord *translation = &region->translation;
    if (translation->record.size < sizeof *region)
        return false;
    size_t size = sizeof *region + region->position_count * sizeof(CtPosition) +
                  region->vertex_count * sizeof(CtVertex) +
                  translation->counter_count * sizeof(CtCountedEdge) +
                  region->call_count * sizeof(CtInlinedCall);
    if (!has_layout(code, translation, size, 0))
        return false;
    CtCounterPlan plan = ct_translation_plan(translation);
    if (region->position_count == 0 || !ct_counter_plan_is_valid(&plan, translation->first_counter))
        return false;
    add_translation(code, translation);
    ct_counter_traits_add_region(code->traits, &plan, ct_region_positions(region)->block);
    return true;
}

static bool add_edge(CtTranslatedCode *code, const CtEdgeRecord *edge)
{
    const CtTranslationRecord *translation = &edge->translation;
    if (translation->record.size < sizeof *edge || translation->counter_count != 1 ||
        !has_layout(code, translation, sizeof *edge, 0))
        return false;
    add_translation(code, translation);
    g_array_index(code->locations, CtKnownCounter, code->locations->len - 1).is_edge = true;
    ct_counter_traits_add_block(code->traits, 0, 0, false);
    return true;
}

static bool add_path(CtTranslatedCode *code, const CtPathRecord *path)
{
    if (path->record.size < sizeof *path || path->depth > CT_PATH_LIMIT ||
        path->record.size < offsetof(CtPathRecord, calls) + path->depth * sizeof *path->calls)
        return false;
    void *key = GUINT_TO_POINTER(path->thread);
    if (!g_hash_table_contains(code->paths, key))
        g_hash_table_insert(code->paths, key, g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(code->paths, key), g_memdup2(path, path->record.size));
    return true;
}

static void add_correction(CtTranslatedCode *code, const CtCorrectionRecord *correction)
{
    void *key = GUINT_TO_POINTER(correction->thread);
    GArray *list = g_hash_table_lookup(code->corrections, key);
    if (!list) {
        list = g_array_new(false, false, sizeof *correction);
        g_hash_table_insert(code->corrections, key, list);
    }
    g_array_append_val(list, *correction);
}

static bool add_record(CtTranslatedCode *code, const CtJournalRecord *record)
{
    const CtObstacleRecord *obstacle = (const void *)record;
    if (record->size < sizeof *record || record->size % sizeof(uint64_t) != 0)
        return false;
    if (record->kind == CT_JOURNAL_MODULE)
        return add_module(code, (const void *)record);
    if (record->kind == CT_JOURNAL_FRAGMENT)
        return add_fragment(code, (const void *)record);
    if (record->kind == CT_JOURNAL_REGION)
        return add_region(code, (const void *)record);
    if (record->kind == CT_JOURNAL_EDGE)
        return add_edge(code, (const void *)record);
    if (record->kind == CT_JOURNAL_PATH)
        return add_path(code, (const void *)record);
    if (record->kind == CT_JOURNAL_CORRECTION && record->size >= sizeof(CtCorrectionRecord))
        add_correction(code, (const void *)record);
    else if (record->kind == CT_JOURNAL_OBSTACLE && record->size >= sizeof *obstacle)
        ct_translated_code_note_obstacle(code, obstacle->obstacle, obstacle->module, obstacle->address);
    else
        return false;
    return true;
}

/* From a copy, which the program cannot change once it has been checked. */
static bool read_chunk(CtTranslatedCode *code, const char *records, size_t size)
{
    g_autofree char *chunk = g_memdup2(records, size);
    guint translations = code->translations->len;
    size_t at = 0;
    for (const CtJournalRecord *record; at + sizeof *record <= size; at += record->size) {
        record = (const void *)(chunk + at);
        if (record->size > size - at || !add_record(code, record))
            break;
    }
    if (code->translations->len > translations)
        g_ptr_array_add(code->chunks, g_steal_pointer(&chunk));
    return at == size;
}

/* False if it is damaged. */
static bool read_journal(CtTranslatedCode *code)
{
    CtSharedMemory *memory = code->services->memory;
    for (CtJournalHeader *header; (header = ct_shared_memory_at(memory, code->journal));) {
        CtExtent next; /* first, since the length is final once there is one */
        __atomic_load(&header->next, &next, __ATOMIC_ACQUIRE);
        uint32_t length = __atomic_load_n(&header->length, __ATOMIC_ACQUIRE);
        if (length < code->position || length > ct_extent_size(code->journal) - sizeof *header ||
            !read_chunk(code, (const char *)(header + 1) + code->position, length - code->position))
            return false;
        code->position = length;
        if (!next.count)
            break;
        ct_shared_memory_give_back(memory, code->journal);
        code->journal = next;
        code->position = 0;
    }
    return true;
}

void ct_translated_code_update(CtTranslatedCode *code, int32_t pid)
{
    code->pid = pid;
    if (code->is_damaged || read_journal(code))
        return;
    code->is_damaged = true;
    const CtSessionParts *parts = code->services->parts;
    ct_notes_add(parts->notes,
                 "process %d overwrote the translator's memory, so code that it first ran after that is not "
                 "counted. Look for a stray pointer in it.",
                 pid);
    ct_writer_mark_partial(parts->writer, parts->run, "a process overwrote the translator's memory");
}

void ct_translated_code_end(CtTranslatedCode *code)
{
    ct_shared_memory_give_back(code->services->memory, code->journal);
    code->journal = (CtExtent){0};
}
