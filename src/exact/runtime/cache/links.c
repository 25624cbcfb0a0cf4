#include "exact/runtime/cache/links.h"

#include <sys/mman.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/patch.h"

enum {
    BUCKET_COUNT = 1 << 18,
};

/* Entry 0 and the links below CT_EXIT_FIRST_LINK are not used. */
static CtCacheEntry *entries;
static CtLink *links;
static CtLinkMark used;

static uint8_t *code;
static uint8_t (*stubs)[CT_STUB_BYTES]; /* one for each link */
static uint32_t *buckets;
static uint32_t *first_pads; /* the entries that the table leads to */
static uint64_t *table;

static struct {
    CtArena entries, links, stubs;
} arenas;

bool ct_links_init(uint8_t *cache, CtArena stub_arena)
{
    arenas.entries = ct_arena_at(CT_PLACE_ENTRIES);
    arenas.links = ct_arena_at(CT_PLACE_LINKS);
    arenas.stubs = stub_arena;
    entries = arenas.entries.start;
    links = arenas.links.start;
    stubs = arenas.stubs.start;
    used = (CtLinkMark){1, CT_EXIT_FIRST_LINK};
    code = cache;
    buckets = ct_place(CT_PLACE_INDEX);
    first_pads = buckets + BUCKET_COUNT;
    size_t index_size = (BUCKET_COUNT + CT_PAD_TABLE_SIZE) * sizeof(uint32_t);
    return ct_map_private(buckets, index_size, PROT_READ | PROT_WRITE) == 0;
}

void ct_links_use_table(uint64_t *pad_table)
{
    table = pad_table;
    for (size_t i = 0; i < CT_PAD_TABLE_SIZE; i++)
        table[i] = (uint64_t)ct_gate_miss;
}

bool ct_links_make_room(size_t count)
{
    return ct_arena_grow(&arenas.stubs, (used.links + count) * sizeof *stubs) &&
           ct_arena_grow(&arenas.links, (used.links + count) * sizeof *links) &&
           ct_arena_grow(&arenas.entries, (used.entries + count) * sizeof *entries);
}

CtLinkMark ct_links_mark(void)
{
    return used;
}

/* Neighbouring code gets neighbouring buckets, which are then in the processor's cache together. */
static uint32_t *bucket_of(uint64_t address)
{
    return &buckets[((address >> 2) + (address >> 20) * 1021) % BUCKET_COUNT];
}

static CtCacheEntry *find_from(uint32_t id, uint64_t address, CtEntryKind kind)
{
    for (; id; id = entries[id].next)
        if (entries[id].address == address && entries[id].kind == kind)
            return &entries[id];
    return NULL;
}

CtCacheEntry *ct_entry_find(uint64_t address, CtEntryKind kind)
{
    return find_from(*bucket_of(address), address, kind);
}

CtCacheEntry *ct_entry_find_older(const CtCacheEntry *entry)
{
    return find_from(entry->next, entry->address, entry->kind);
}

CtCacheEntry *ct_entry_find_best(uint64_t address)
{
    return ct_entry_find(address, CT_ENTRY_HOT) ?: ct_entry_find(address, CT_ENTRY_BLOCK);
}

const CtLink *ct_link_of_exit(uint32_t exit)
{
    return &links[exit];
}

const CtLink *ct_link_of_stub(uint64_t address)
{
    return &links[(address - (uint64_t)stubs) / sizeof *stubs];
}

static void aim_at_stub(uint32_t exit)
{
    ct_write_stub(stubs[exit], exit);
    if (links[exit].kind == CT_LINK_GUARD)
        ct_patch_into_jump(code + links[exit].operand, stubs[exit]);
    else
        ct_patch_jump(code + links[exit].operand, stubs[exit]);
}

static void join(uint32_t exit, CtCacheEntry *entry)
{
    links[exit].next = entry->chain;
    entry->chain = exit;
    ct_patch_jump(code + links[exit].operand, code + entry->host);
}

/* Replaces `old` with `new` among the pads that share a table entry with `pad`. 0 is the end of the chain. A
 * new pad goes last, since hot code tends to have been reached early. */
static void replace_pad(const CtCacheEntry *pad, uint32_t old, uint32_t new)
{
    size_t index = pad->address % CT_PAD_TABLE_SIZE;
    uint32_t *place = &first_pads[index];
    const CtCacheEntry *previous = NULL;
    for (; *place != old; place = &entries[*place].chain) {
        if (*place == 0 || *place == new)
            return;
        previous = &entries[*place];
    }
    *place = new;
    const void *target = new ? (const void *)(code + entries[new].host) : ct_gate_miss;
    if (previous)
        ct_patch_jump(code + previous->host + previous->pass_at, target);
    else
        __atomic_store_n(&table[index], (uint64_t)target, __ATOMIC_RELEASE);
}

void ct_entry_connect(CtCacheEntry *entry, uint32_t exit)
{
    if (entry->kind == CT_ENTRY_PAD)
        replace_pad(entry, 0, entry - entries);
    else if (exit >= CT_EXIT_FIRST_LINK && ct_jump_target(code + links[exit].operand) == stubs[exit])
        join(exit, entry);
}

/* If code is hot before it has run, a link to a block must first give the runtime the chance to promote it.
 */
static CtCacheEntry *entry_for_link(const CtLink *link)
{
    if (link->kind != CT_LINK_BRANCH)
        return NULL;
    return ct_control()->hot_threshold ? ct_entry_find_best(link->target)
                                       : ct_entry_find(link->target, CT_ENTRY_HOT);
}

void ct_links_add(const CtCacheEntry *new_entries, size_t entry_count, const CtLink *new_links,
                  size_t link_count)
{
    for (size_t i = 0; i < entry_count; i++) {
        uint32_t *bucket = bucket_of(new_entries[i].address);
        entries[used.entries] = new_entries[i];
        entries[used.entries].next = *bucket;
        *bucket = used.entries++;
    }
    for (size_t i = 0; i < link_count; i++) {
        uint32_t exit = used.links++;
        links[exit] = new_links[i];
        CtCacheEntry *entry = entry_for_link(&links[exit]);
        if (entry)
            join(exit, entry);
        else if (links[exit].kind != CT_LINK_GUARD)
            aim_at_stub(exit);
    }
}

static void remove_entry(CtCacheEntry *entry)
{
    if (entry->kind == CT_ENTRY_REMOVED)
        return;
    uint32_t id = entry - entries;
    uint32_t *place = bucket_of(entry->address);
    while (*place != id)
        place = &entries[*place].next;
    *place = entry->next;
    if (entry->kind == CT_ENTRY_PAD)
        replace_pad(entry, id, entry->chain);
    else
        for (uint32_t exit = entry->chain; exit; exit = links[exit].next)
            aim_at_stub(exit);
    entry->kind = CT_ENTRY_REMOVED;
}

static void take_over_links(CtCacheEntry *hot)
{
    CtCacheEntry *block = ct_entry_find(hot->address, CT_ENTRY_BLOCK);
    for (; block; block = ct_entry_find_older(block)) {
        for (uint32_t exit; (exit = block->chain);) {
            block->chain = links[exit].next;
            join(exit, hot);
        }
    }
}

static void take_over_pads(CtCacheEntry *pad)
{
    for (CtCacheEntry *older; (older = ct_entry_find_older(pad));)
        remove_entry(older);
    ct_entry_connect(pad, CT_EXIT_MISS);
}

void ct_links_redirect(CtLinkMark first)
{
    for (CtCacheEntry *entry = entries + first.entries; entry < entries + used.entries; entry++) {
        if (entry->kind == CT_ENTRY_PAD)
            take_over_pads(entry);
        else
            take_over_links(entry);
    }
}

void ct_links_remove(CtLinkMark first, CtLinkMark end)
{
    for (uint32_t id = first.entries; id < end.entries; id++)
        remove_entry(&entries[id]);
    for (uint32_t exit = first.links; exit < end.links; exit++)
        if (links[exit].kind == CT_LINK_GUARD)
            aim_at_stub(exit);
}
