#include "exact/translated_code.h"

#include "exact/translated_code_private.h"

#include <inttypes.h>

#include "base/order.h"

static void free_paths(void *queue)
{
    g_queue_free_full(queue, g_free);
}

CtTranslatedCode *ct_translated_code_new(const CtTranslatedCodeServices *services, CtExtent journal,
                                         const CtSpaceHeader *header, CtTranslatedCode *parent)
{
    CtTranslatedCode *code = g_rc_box_new(CtTranslatedCode);
    *code = (CtTranslatedCode){
        .services = services,
        .parent = parent ? ct_translated_code_ref(parent) : NULL,
        .journal = journal,
        .header = *header,
        .modules = g_array_new(false, false, sizeof(CtLoadedImage)),
        .chunks = g_ptr_array_new_with_free_func(g_free),
        .translations = g_ptr_array_new(),
        .locations = g_array_new(false, true, sizeof(CtKnownCounter)),
        .traits = ct_counter_traits_new(parent ? parent->traits : NULL, header->first_counter),
        .corrections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, free_paths),
    };
    return code;
}

CtTranslatedCode *ct_translated_code_ref(CtTranslatedCode *code)
{
    return g_rc_box_acquire(code);
}

static void clear_code(void *data)
{
    CtTranslatedCode *code = data;
    g_clear_pointer(&code->parent, ct_translated_code_unref);
    g_array_unref(code->modules);
    g_ptr_array_unref(code->chunks);
    g_ptr_array_unref(code->translations);
    g_array_unref(code->locations);
    ct_counter_traits_free(code->traits);
    g_hash_table_unref(code->corrections);
    g_hash_table_unref(code->paths);
}

void ct_translated_code_unref(CtTranslatedCode *code)
{
    g_rc_box_release_full(code, clear_code);
}

uint32_t ct_translated_code_counter_count(const CtTranslatedCode *code)
{
    return MIN(code->header.first_counter + code->locations->len, CT_COUNTER_LIMIT);
}

CtLoadedImage ct_translated_code_origin(CtTranslatedCode *code, uint32_t module)
{
    const CtTranslatedCode *owner = code;
    while (owner && module <= owner->header.first_module)
        owner = owner->parent;
    uint32_t index = owner ? module - owner->header.first_module - 1 : 0;
    if (owner && index < owner->modules->len && g_array_index(owner->modules, CtLoadedImage, index).image)
        return g_array_index(owner->modules, CtLoadedImage, index);
    if (!code->generated.image)
        code->generated = ct_executed_generated(code->services->executed, code->pid);
    return code->generated;
}

void ct_translated_code_note_obstacle(CtTranslatedCode *code, CtObstacle obstacle, uint32_t module,
                                      uint64_t address)
{
    CtLoadedImage origin = ct_translated_code_origin(code, module);
    g_autofree char *place =
        g_strdup_printf("0x%" PRIx64 " in %s", address - origin.bias, ct_image_path(origin.image));
    ct_obstacle_note(code->services->parts, obstacle, place);
}

const CtTranslationRecord *ct_translated_code_find_translation(const CtTranslatedCode *code, size_t field,
                                                               uint32_t value)
{
    size_t low = CT_PARTITION_POINT(i, code->translations->len,
                                    G_STRUCT_MEMBER(uint32_t, code->translations->pdata[i], field) <= value);
    return low > 0 ? code->translations->pdata[low - 1] : NULL;
}

/* That of `code` or an ancestor. NULL if the counter is not known. */
static const CtTranslationRecord *translation_of(const CtTranslatedCode *code, uint32_t counter)
{
    while (code && counter < code->header.first_counter)
        code = code->parent;
    if (!code || counter >= ct_translated_code_counter_count(code))
        return NULL;
    return ct_translated_code_find_translation(code, offsetof(CtTranslationRecord, first_counter), counter);
}

const CtFragmentRecord *ct_translated_code_fragment(const CtTranslatedCode *code, uint32_t block)
{
    const CtTranslationRecord *translation = translation_of(code, block);
    return translation && translation->record.kind == CT_JOURNAL_FRAGMENT ? (const void *)translation : NULL;
}

CtKnownCounter *ct_translated_code_known(const CtTranslatedCode *code, uint32_t counter)
{
    while (code && counter < code->header.first_counter)
        code = code->parent;
    if (!code || counter >= ct_translated_code_counter_count(code))
        return NULL;
    return &g_array_index(code->locations, CtKnownCounter, counter - code->header.first_counter);
}

const CtEdgeRecord *ct_translated_code_edge(const CtTranslatedCode *code, uint32_t counter)
{
    const CtKnownCounter *known = ct_translated_code_known(code, counter);
    return known && known->is_edge ? (const void *)translation_of(code, counter) : NULL;
}

const CtCounterTraits *ct_translated_code_traits(const CtTranslatedCode *code)
{
    return code->traits;
}

void ct_translated_code_take_paths(CtTranslatedCode *code, uint32_t thread, uint64_t time, GPtrArray *paths)
{
    GQueue *queue = g_hash_table_lookup(code->paths, GUINT_TO_POINTER(thread));
    while (queue && queue->head && ((const CtPathRecord *)queue->head->data)->time <= time)
        g_ptr_array_add(paths, g_queue_pop_head(queue));
    if (queue && !queue->head)
        g_hash_table_remove(code->paths, GUINT_TO_POINTER(thread));
}

GArray *ct_translated_code_take_corrections(CtTranslatedCode *code, uint32_t thread)
{
    void *list = NULL;
    g_hash_table_steal_extended(code->corrections, GUINT_TO_POINTER(thread), NULL, &list);
    return list;
}
