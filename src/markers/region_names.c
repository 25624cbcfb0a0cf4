#include "markers/region_names.h"

#include "base/number.h"

enum {
    MOST_NAMED = 5, /* in one note */
};

struct CtRegionNames {
    const CtRegionTree *tree;
    CtWriter *writer;
    GArray *ids; /* by region */
};

CtRegionNames *ct_region_names_new(const CtRegionTree *tree, CtWriter *writer)
{
    return g_memdup2(&(CtRegionNames){tree, writer, g_array_new(false, true, sizeof(CtId))},
                     sizeof(CtRegionNames));
}

void ct_region_names_free(CtRegionNames *names)
{
    g_array_unref(names->ids);
    g_free(names);
}

/* The caller frees it. */
static char *path_of(const CtRegionTree *tree, uint32_t number)
{
    if (number >= CT_UNKNOWN_REGION)
        return g_strdup("[unknown]");
    GString *path = g_string_new(NULL);
    for (int depth = 0; number && depth < CT_TREE_DEPTH_LIMIT; depth++) {
        CtTreeRegion region = tree->regions[number];
        g_autofree char *name = g_utf8_make_valid(region.name, MIN(region.length, CT_MARKER_NAME_LIMIT));
        g_string_prepend(path, path->len ? "/" : "");
        g_string_prepend(path, *name ? name : "[unnamed]");
        number = region.parent < number ? region.parent : 0;
    }
    return g_string_free(path, false);
}

CtId ct_region_names_id(CtRegionNames *names, uint32_t region)
{
    region = MIN(region, CT_UNKNOWN_REGION);
    if (region >= names->ids->len)
        g_array_set_size(names->ids, region + 1);
    CtId *id = &g_array_index(names->ids, CtId, region);
    if (region && !*id) {
        g_autofree char *path = path_of(names->tree, region);
        *id = ct_writer_add_name(names->writer, path);
    }
    return *id;
}

/* Lists the regions in which the count at `member` is not 0. NULL if there are none. The caller frees it. */
static char *list_regions(const CtRegionTree *tree, size_t member)
{
    g_autoptr(GString) list = g_string_new(NULL);
    guint found = 0;
    for (uint32_t number = 1; number <= MIN(tree->count, CT_TREE_REGION_LIMIT - 1); number++) {
        uint32_t times = G_STRUCT_MEMBER(uint32_t, &tree->regions[number], member);
        if (times == 0 || found++ >= MOST_NAMED)
            continue;
        g_autofree char *path = path_of(tree, number);
        g_string_append_printf(list, "%s'%s'", found > 1 ? ", " : "", path);
        if (times > 1)
            g_string_append_printf(list, " (%s times)", ct_format_number(times, CT_NUMBERS_GROUPED).text);
    }
    if (found > MOST_NAMED)
        g_string_append_printf(list, " and %u more", found - MOST_NAMED);
    return found ? g_strdup(list->str) : NULL;
}

void ct_region_tree_add_notes(const CtRegionTree *tree, GPtrArray *notes)
{
    g_autofree char *unended = list_regions(tree, offsetof(CtTreeRegion, unended));
    if (unended)
        ct_notes_add(
            notes,
            "Unbalanced markers: no end for %s. Such a region lasts until the one around it ends, or "
            "its thread does.",
            unended);
    g_autofree char *unmatched = list_regions(tree, offsetof(CtTreeRegion, unmatched));
    if (unmatched)
        ct_notes_add(notes,
                     "Unbalanced markers: no beginning for %s. An end is ignored unless its own thread is in "
                     "that region.",
                     unmatched);
    if (tree->was_too_deep)
        ct_notes_add(notes, "Regions that are nested over %d deep count as part of the one around them.",
                     CT_TREE_DEPTH_LIMIT);
    if (tree->was_full)
        ct_notes_add(notes, "There are over %s regions. Later ones count as part of the one around them.",
                     ct_format_number(CT_TREE_REGION_LIMIT - 1, CT_NUMBERS_GROUPED).text);
}
