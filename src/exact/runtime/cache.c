#include "exact/runtime/cache.h"

#include <sys/mman.h>

#include "exact/runtime/memory.h"

enum {
    /* What translated code reaches lies together, in these shares. */
    CODE_SHARE = 48,
    STUB_SHARE = 17,
    LITERAL_SHARE = 4,
    ALL_SHARES = CODE_SHARE + STUB_SHARE + LITERAL_SHARE,
    LARGEST_SHARE = 8 << 20,
    FRAGMENT_ITEMS = 2048, /* more blocks, entries, links or literals than any fragment has */
    BUCKET_COUNT = 1 << 18,
    STUB_SIZE = 17,
    /* Under any executable, for when a program's own data fills the usual place for low mappings. */
    LOWEST_TABLE = 1 << 20,
};

typedef struct {
    uint64_t low;
    uint64_t high; /* 0 once it has been discarded */
    uint32_t host;
    uint32_t record;
    uint32_t first_entry;
} Fragment;

/* Entry 0 and the links below CT_EXIT_FIRST_LINK are not used. */
static struct {
    uint8_t *code;
    uint8_t (*stubs)[STUB_SIZE]; /* one for each link */
    uint64_t *literals;
    uint32_t *buckets;
    uint32_t *first_pads;
    CtEntry *entries;
    CtLink *links;
    Fragment *fragments;
    uint8_t *block_lengths;
    uint8_t *records; /* without the program's bytes */
} cache;

static struct {
    CtArena code, stubs, literals, entries, links, fragments, block_lengths, records;
} arenas;

static uint64_t *pad_table;
static struct {
    uint32_t code, records, blocks, entries, links, fragments, literals;
} used;

static void *start_arena(CtArena *arena, CtArena value)
{
    *arena = value;
    return arena->start;
}

static bool place_code(void)
{
    size_t size = (size_t)ALL_SHARES * LARGEST_SHARE;
    bool is_reserved;
    uint8_t *code = ct_place_near_code(&size, &is_reserved);
    int64_t distance = (int64_t)ct_gate_enter - (int64_t)code;
    if (!code || distance < -(INT32_MAX / 2) || distance > INT32_MAX)
        return false;
    size_t share = CT_PAGE_START(size / ALL_SHARES);
    int data = PROT_READ | PROT_WRITE;
    uint8_t *stubs = code + CODE_SHARE * share;
    uint8_t *literals = stubs + STUB_SHARE * share;
    cache.code =
        start_arena(&arenas.code, (CtArena){code, CODE_SHARE * share, data | PROT_EXEC, is_reserved});
    cache.stubs =
        start_arena(&arenas.stubs, (CtArena){stubs, STUB_SHARE * share, data | PROT_EXEC, is_reserved});
    cache.literals =
        start_arena(&arenas.literals, (CtArena){literals, LITERAL_SHARE * share, data, is_reserved});
    return true;
}

static bool make_room(void)
{
    size_t links = used.links + FRAGMENT_ITEMS;
    return used.blocks + FRAGMENT_ITEMS < CT_BLOCK_LIMIT &&
           ct_arena_grow(&arenas.code, used.code + CT_FRAGMENT_ROOM) &&
           ct_arena_grow(&arenas.records, used.records + CT_FRAGMENT_ROOM) &&
           ct_arena_grow(&arenas.stubs, links * STUB_SIZE) &&
           ct_arena_grow(&arenas.links, links * sizeof(CtLink)) &&
           ct_arena_grow(&arenas.literals, (used.literals + FRAGMENT_ITEMS) * sizeof(uint64_t)) &&
           ct_arena_grow(&arenas.entries, (used.entries + FRAGMENT_ITEMS) * sizeof(CtEntry)) &&
           ct_arena_grow(&arenas.fragments, (used.fragments + 1) * sizeof(Fragment)) &&
           ct_arena_grow(&arenas.block_lengths, used.blocks + FRAGMENT_ITEMS);
}

bool ct_cache_init(void)
{
    used.entries = 1;
    used.links = CT_EXIT_FIRST_LINK;
    cache.buckets = ct_place(CT_PLACE_INDEX);
    cache.first_pads = cache.buckets + BUCKET_COUNT;
    cache.entries = start_arena(&arenas.entries, ct_arena_at(CT_PLACE_ENTRIES));
    cache.links = start_arena(&arenas.links, ct_arena_at(CT_PLACE_LINKS));
    cache.fragments = start_arena(&arenas.fragments, ct_arena_at(CT_PLACE_FRAGMENTS));
    cache.block_lengths = start_arena(&arenas.block_lengths, ct_arena_at(CT_PLACE_BLOCK_LENGTHS));
    cache.records = start_arena(&arenas.records, ct_arena_at(CT_PLACE_RECORDS));
    size_t index_size = (BUCKET_COUNT + CT_PAD_TABLE_SIZE) * sizeof(uint32_t);
    return place_code() && ct_map_private(cache.buckets, index_size, PROT_READ | PROT_WRITE) == 0 &&
           make_room();
}

bool ct_cache_init_table(void)
{
    size_t size = CT_PAD_TABLE_SIZE * sizeof *pad_table;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    long address = CT_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);
    if (ct_failed(address))
        address = CT_SYSCALL(SYS_mmap, LOWEST_TABLE, size, PROT_READ | PROT_WRITE, flags, -1);
    if ((uint64_t)address > INT32_MAX - size)
        return false;
    pad_table = (void *)address;
    ct_memory_claim(pad_table, size);
    for (size_t i = 0; i < CT_PAD_TABLE_SIZE; i++)
        pad_table[i] = (uint64_t)ct_gate_miss;
    return true;
}

void ct_cache_describe(CtSpaceHeader *header)
{
    header->first_block = used.blocks;
    header->first_host = used.code;
    header->cache_start = (uint64_t)cache.code;
    header->cache_code_end = (uint64_t)cache.stubs;
    header->cache_end = (uint64_t)cache.literals;
}

uint8_t *ct_cache_code(uint32_t host)
{
    return cache.code + host;
}

uint32_t ct_cache_block_count(void)
{
    return __atomic_load_n(&used.blocks, __ATOMIC_ACQUIRE);
}

const uint8_t *ct_cache_block_lengths(void)
{
    return cache.block_lengths;
}

uint32_t ct_cache_pad_table(void)
{
    return (uintptr_t)pad_table;
}

const uint64_t *ct_cache_literal(uint64_t value)
{
    cache.literals[used.literals] = value;
    return &cache.literals[used.literals++];
}

bool ct_cache_next(uint32_t *host, uint32_t *block)
{
    *host = used.code;
    *block = used.blocks;
    return make_room();
}

/* Neighbouring code gets neighbouring buckets, which are then in the processor's cache together. */
static uint32_t *bucket_of(uint64_t address)
{
    return &cache.buckets[((address >> 2) + (address >> 20) * 1021) % BUCKET_COUNT];
}

CtEntry *ct_cache_find(uint64_t address, CtEntryKind kind)
{
    for (uint32_t id = *bucket_of(address); id; id = cache.entries[id].next)
        if (cache.entries[id].address == address && cache.entries[id].kind == kind)
            return &cache.entries[id];
    return NULL;
}

const CtLink *ct_cache_link(uint32_t exit)
{
    return &cache.links[exit];
}

/* One store, within one cache line, so a thread that is running the jump sees the old target or the new. */
static void aim(uint8_t *operand, const void *target)
{
    int32_t distance = (int32_t)((const uint8_t *)target - (operand + sizeof distance));
    __asm__ volatile("movl %1, (%0)" : : "r"(operand), "r"(distance) : "memory");
}

/* movl $exit, %gs:CT_CONTEXT_EXIT; jmp ct_gate_enter */
static void aim_at_stub(uint32_t exit)
{
    static const uint8_t store[] = {0x65, 0xc7, 0x04, 0x25, CT_CONTEXT_EXIT, 0, 0, 0};
    uint8_t *stub = cache.stubs[exit];
    memcpy(stub, store, sizeof store);
    memcpy(stub + sizeof store, &exit, sizeof exit);
    stub[sizeof store + sizeof exit] = 0xe9;
    aim(stub + STUB_SIZE - sizeof(int32_t), ct_gate_enter);
    aim(cache.code + cache.links[exit].operand, stub);
}

static bool is_in_stub(const CtLink *link)
{
    int32_t distance;
    memcpy(&distance, cache.code + link->operand, sizeof distance);
    return link->operand + sizeof distance + distance >= arenas.code.limit;
}

static void join(uint32_t exit, CtEntry *block)
{
    CtLink *link = &cache.links[exit];
    link->next = block->chain;
    block->chain = exit;
    aim(cache.code + link->operand, cache.code + block->host);
}

/* Replaces `old` with `new` among the pads that share a table entry with `pad`. 0 is the end of the chain. A
 * new pad goes last, since hot code tends to have been reached early. */
static void replace_pad(const CtEntry *pad, uint32_t old, uint32_t new)
{
    size_t index = pad->address % CT_PAD_TABLE_SIZE;
    uint32_t *place = &cache.first_pads[index];
    const CtEntry *previous = NULL;
    for (; *place != old; place = &cache.entries[*place].chain) {
        if (*place == 0 || *place == new)
            return;
        previous = &cache.entries[*place];
    }
    *place = new;
    const void *target = new ? (const void *)(cache.code + cache.entries[new].host) : ct_gate_miss;
    if (previous)
        aim(cache.code + previous->host + previous->pass_at, target);
    else
        __atomic_store_n(&pad_table[index], (uint64_t)target, __ATOMIC_RELEASE);
}

void ct_cache_connect(uint32_t exit, CtEntry *entry)
{
    if (entry->kind == CT_ENTRY_PAD)
        replace_pad(entry, 0, entry - cache.entries);
    else if (exit >= CT_EXIT_FIRST_LINK && is_in_stub(&cache.links[exit]))
        join(exit, entry);
}

void ct_cache_add(const CtTranslation *translation)
{
    const CtFragmentRecord *record = translation->record;
    size_t record_size = ct_fragment_code(record) - (const uint8_t *)record;
    memcpy(cache.records + used.records, record, record_size);
    cache.fragments[used.fragments++] =
        (Fragment){translation->low, translation->high, used.code, used.records, used.entries};
    used.records += CT_ALIGN(record_size, sizeof(uint64_t));
    used.code += translation->size;
    for (unsigned i = 0; i < record->block_count; i++)
        cache.block_lengths[used.blocks + i] = ct_fragment_blocks(record)[i].instructions;
    __atomic_store_n(&used.blocks, used.blocks + record->block_count, __ATOMIC_RELEASE);

    for (size_t i = 0; i < translation->entry_count; i++) {
        CtEntry *entry = &cache.entries[used.entries];
        *entry = translation->entries[i];
        entry->next = *bucket_of(entry->address);
        *bucket_of(entry->address) = used.entries++;
    }
    for (size_t i = 0; i < translation->link_count; i++) {
        const CtLink *link = &translation->links[i];
        CtEntry *block = link->kind == CT_LINK_BRANCH ? ct_cache_find(link->target, CT_ENTRY_BLOCK) : NULL;
        cache.links[used.links] = *link;
        if (block)
            join(used.links++, block);
        else
            aim_at_stub(used.links++);
    }
}

static void remove_entry(uint32_t id)
{
    const CtEntry *entry = &cache.entries[id];
    uint32_t *place = bucket_of(entry->address);
    while (*place != id)
        place = &cache.entries[*place].next;
    *place = entry->next;
    if (entry->kind == CT_ENTRY_PAD)
        replace_pad(entry, id, entry->chain);
    else
        for (uint32_t exit = entry->chain; exit; exit = cache.links[exit].next)
            aim_at_stub(exit);
}

static void discard(Fragment *fragment)
{
    if (!fragment->high)
        return;
    fragment->high = 0;
    uint32_t end = fragment + 1 < cache.fragments + used.fragments ? fragment[1].first_entry : used.entries;
    for (uint32_t id = fragment->first_entry; id < end; id++)
        remove_entry(id);
}

void ct_cache_discard(uint64_t start, uint64_t end)
{
    for (uint32_t i = 0; i < used.fragments; i++)
        if (cache.fragments[i].low < end && cache.fragments[i].high > start)
            discard(&cache.fragments[i]);
}

static Fragment *fragment_at(uint32_t host)
{
    uint32_t low = 0;
    for (uint32_t high = used.fragments; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        if (cache.fragments[middle].host <= host)
            low = middle;
        else
            high = middle;
    }
    return &cache.fragments[low];
}

void ct_cache_discard_at(uint32_t host)
{
    discard(fragment_at(host));
}

bool ct_cache_holds(uint64_t address)
{
    return address >= (uint64_t)cache.code && address < (uint64_t)cache.literals;
}

const CtFragmentRecord *ct_cache_locate(uint64_t address, CtPiece *piece)
{
    uint32_t host = address - (uint64_t)cache.code;
    if (host >= arenas.code.limit)
        host = cache.links[(host - arenas.code.limit) / STUB_SIZE].operand;
    const CtFragmentRecord *record = (const CtFragmentRecord *)(cache.records + fragment_at(host)->record);
    *piece = ct_fragment_piece_at(record, host);
    return record;
}
