#include "exact/cache_model.h"

#include "base/data.h"

static void add_allocators(GKeyFile *file, const char *group, CtAllocator common, CtCacheModel *model)
{
    g_auto(GStrv) names = g_key_file_get_keys(file, group, NULL, NULL);
    for (char **name = names; name && *name && model->allocator_count < CT_ALLOCATOR_LIMIT; name++) {
        CtAllocator *allocator = &model->allocators[model->allocator_count++];
        *allocator = common;
        g_strlcpy(allocator->name, *name, sizeof allocator->name);
        g_auto(GStrv) arguments = ct_data_words(file, group, *name);
        for (size_t i = 0; i < G_N_ELEMENTS(allocator->size) && arguments[i]; i++)
            allocator->size[i] = g_ascii_digit_value(*arguments[i]);
    }
}

void ct_cache_model_fill(const CtCacheSpec *spec, CtCacheModel *model)
{
    model->is_on = true;
    /* What the sampled model is tested against. */
    model->is_full =
        g_getenv("CLOCKTICK_FULL_SIMULATION") && g_str_equal(g_getenv("CLOCKTICK_FULL_SIMULATION"), "1");
    for (int level = 0; level < CT_MODEL_LEVELS; level++) {
        model->levels[level].ways = spec->levels[level].ways;
        model->levels[level].sets = spec->levels[level].size / CT_LINE_SIZE / spec->levels[level].ways;
    }
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_allocators);
    add_allocators(file, "allocators", (CtAllocator){0}, model);
    add_allocators(file, "storing", (CtAllocator){.result = 1}, model);
    add_allocators(file, "wrappers", (CtAllocator){.is_wrapper = true}, model);
    add_allocators(file, "mapping", (CtAllocator){.is_wrapper = true, .maps = true}, model);
    ct_form_table_fill(&model->forms);
}
