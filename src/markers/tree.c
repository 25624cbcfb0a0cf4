#include "markers/tree.h"

enum {
    INDEX_SIZE = 2 * CT_TREE_REGION_LIMIT,
};

static size_t significant_length(const char *name, size_t length)
{
    length = length < CT_MARKER_NAME_LIMIT ? length : CT_MARKER_NAME_LIMIT;
    while (length > 0 && name[length - 1] == ' ')
        length--;
    return length;
}

static bool has_name(const CtTreeRegion *region, const char *name, size_t length)
{
    if (region->length != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (region->name[i] != name[i])
            return false;
    return true;
}

static uint32_t hash_of(uint32_t parent, const char *name, size_t length)
{
    uint64_t hash = parent;
    for (size_t i = 0; i < length; i++)
        hash = (hash << 7 | hash >> 57) + (uint8_t)name[i];
    return (hash + parent * 0x632be59bd9b4e019ULL) * 0x9e3779b97f4a7c15ULL >> 32;
}

/* The program can overwrite a shared tree, so whatever number is read there must lead somewhere. */
static CtTreeRegion *region_at(CtRegionTree *tree, uint32_t number)
{
    return &tree->regions[number % CT_TREE_REGION_LIMIT];
}

static uint32_t parent_of(CtRegionTree *tree, uint32_t number)
{
    uint32_t parent = region_at(tree, number)->parent;
    return parent < number ? parent : 0;
}

static uint32_t add(CtRegionTree *tree, uint32_t parent, const char *name, size_t length)
{
    if (tree->was_full)
        return 0;
    uint32_t number = __atomic_add_fetch(&tree->count, 1, __ATOMIC_RELAXED);
    if (number >= CT_TREE_REGION_LIMIT) {
        tree->was_full = true;
        return 0;
    }
    CtTreeRegion *region = region_at(tree, number);
    region->parent = parent;
    region->depth = region_at(tree, parent)->depth + 1;
    region->length = length;
    for (size_t i = 0; i < length; i++)
        region->name[i] = name[i];
    return number;
}

/* 0 if there is no room. Of two threads that add a region at once, one leaves its copy unused. */
static uint32_t find_or_add(CtRegionTree *tree, uint32_t parent, const char *name, size_t length)
{
    uint32_t added = 0;
    for (uint32_t place = hash_of(parent, name, length), tries = 0; tries < INDEX_SIZE; place++, tries++) {
        uint32_t *entry = &tree->index[place % INDEX_SIZE];
        uint32_t found = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
        if (!found) {
            added = added ?: add(tree, parent, name, length);
            if (!added ||
                __atomic_compare_exchange_n(entry, &found, added, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
                return added;
        }
        if (region_at(tree, found)->parent == parent && has_name(region_at(tree, found), name, length))
            return found;
    }
    return 0;
}

bool ct_nesting_begin(CtNesting *nesting, CtRegionTree *tree, const char *name, size_t length)
{
    bool is_too_deep = region_at(tree, nesting->region)->depth >= CT_TREE_DEPTH_LIMIT;
    if (is_too_deep)
        tree->was_too_deep = true;
    uint32_t inner = 0;
    if (!is_too_deep && nesting->excess == 0)
        inner = find_or_add(tree, nesting->region, name, significant_length(name, length));
    nesting->region = inner ?: nesting->region;
    nesting->excess += !inner;
    return inner;
}

static void leave_unended(CtNesting *nesting, CtRegionTree *tree, uint32_t outer)
{
    for (; nesting->region > outer; nesting->region = parent_of(tree, nesting->region))
        __atomic_add_fetch(&region_at(tree, nesting->region)->unended, 1, __ATOMIC_RELAXED);
}

void ct_nesting_end(CtNesting *nesting, CtRegionTree *tree, const char *name, size_t length)
{
    if (nesting->excess > 0) {
        nesting->excess--;
        return;
    }
    length = significant_length(name, length);
    uint32_t ended = nesting->region;
    while (ended && length > 0 && !has_name(region_at(tree, ended), name, length))
        ended = parent_of(tree, ended);
    if (ended) {
        leave_unended(nesting, tree, ended);
        nesting->region = parent_of(tree, ended);
    } else if (!nesting->was_forked) {
        __atomic_add_fetch(&region_at(tree, find_or_add(tree, 0, name, length))->unmatched, 1,
                           __ATOMIC_RELAXED);
    }
}

void ct_nesting_abandon(CtNesting *nesting, CtRegionTree *tree)
{
    leave_unended(nesting, tree, 0);
    nesting->excess = 0;
}
