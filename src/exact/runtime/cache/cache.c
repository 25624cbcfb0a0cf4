#include "exact/runtime/cache/cache.h"

#include <sys/mman.h>

#include "base/order.h"

enum {
    /* What translated code reaches lies together, in these shares. */
    CODE_SHARE = 48,
    STUB_SHARE = 17,
    LITERAL_SHARE = 4,
    ALL_SHARES = CODE_SHARE + STUB_SHARE + LITERAL_SHARE,
    LARGEST_SHARE = 8 << 20,
    /* Under any executable, for when a program's own data fills the usual place for low mappings. */
    LOWEST_TABLE = 1 << 20,
};

typedef struct {
    uint32_t host;
    uint32_t first_counter;
    uint32_t record : 31;
    uint32_t is_discarded : 1;
    uint32_t first_dependency;
    CtLinkMark first;
} Translation;

typedef struct {
    uint64_t pads[CT_PAD_TABLE_SIZE];
    uint64_t histories[CT_HISTORY_COUNT][CT_HISTORY_LENGTH];
} LowTables;

static struct {
    uint8_t *code;
    uint8_t *stubs;
    uint64_t *literals;
    LowTables *low;
    Translation *translations;
    CtDependency *dependencies;
    CtCounterUse *counters;
    _Alignas(uint64_t) uint8_t marks[CT_MARKS_SIZE];
    uint8_t *records; /* without the program's bytes */
} cache;

static struct {
    CtArena code, literals, translations, dependencies, counters, records;
} arenas;

static struct {
    uint32_t code, literals, translations, dependencies, counters, records;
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
    cache.code =
        start_arena(&arenas.code, (CtArena){code, CODE_SHARE * share, data | PROT_EXEC, is_reserved});
    cache.stubs = code + CODE_SHARE * share;
    uint8_t *literals = cache.stubs + STUB_SHARE * share;
    cache.literals =
        start_arena(&arenas.literals, (CtArena){literals, LITERAL_SHARE * share, data, is_reserved});
    return ct_links_init(code, (CtArena){cache.stubs, STUB_SHARE * share, data | PROT_EXEC, is_reserved});
}

static bool make_room(void)
{
    return used.counters + CT_TRANSLATION_ITEMS < CT_COUNTER_LIMIT &&
           ct_links_make_room(CT_TRANSLATION_ITEMS) &&
           ct_arena_grow(&arenas.code, used.code + CT_TRANSLATION_BYTES) &&
           ct_arena_grow(&arenas.records, used.records + CT_TRANSLATION_BYTES) &&
           ct_arena_grow(&arenas.literals, (used.literals + CT_TRANSLATION_ITEMS) * sizeof(uint64_t)) &&
           ct_arena_grow(&arenas.translations, (used.translations + 1) * sizeof(Translation)) &&
           ct_arena_grow(&arenas.dependencies,
                         (used.dependencies + CT_DEPENDENCY_LIMIT) * sizeof(CtDependency)) &&
           ct_arena_grow(&arenas.counters, (used.counters + CT_TRANSLATION_ITEMS) * sizeof(CtCounterUse));
}

bool ct_cache_init(void)
{
    cache.translations = start_arena(&arenas.translations, ct_arena_at(CT_PLACE_TRANSLATIONS));
    cache.dependencies = start_arena(&arenas.dependencies, ct_arena_at(CT_PLACE_DEPENDENCIES));
    cache.counters = start_arena(&arenas.counters, ct_arena_at(CT_PLACE_COUNTERS));
    cache.records = start_arena(&arenas.records, ct_arena_at(CT_PLACE_RECORDS));
    return place_code() && make_room();
}

bool ct_cache_init_table(void)
{
    size_t size = sizeof *cache.low;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    long address = CT_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags | MAP_32BIT, -1);
    if (ct_failed(address))
        address = CT_SYSCALL(SYS_mmap, LOWEST_TABLE, size, PROT_READ | PROT_WRITE, flags, -1);
    if ((uint64_t)address > INT32_MAX - size)
        return false;
    cache.low = (LowTables *)address;
    ct_memory_claim(cache.low, size);
    ct_links_use_table(cache.low->pads);
    return true;
}

void ct_cache_describe(CtSpaceHeader *header)
{
    header->first_counter = used.counters;
    header->first_host = used.code;
    header->cache_start = (uint64_t)cache.code;
    header->cache_code_end = (uint64_t)cache.stubs;
    header->cache_end = (uint64_t)cache.literals;
}

uint8_t *ct_cache_code(uint32_t host)
{
    return cache.code + host;
}

uint32_t ct_cache_counter_count(void)
{
    return __atomic_load_n(&used.counters, __ATOMIC_ACQUIRE);
}

const CtCounterUse *ct_cache_counters(void)
{
    return cache.counters;
}

const uint8_t *ct_cache_marks(void)
{
    return cache.marks;
}

void ct_cache_keep_marked(uint32_t counter)
{
    cache.marks[counter / CT_COUNTER_GROUP] = true;
}

const uint64_t *ct_cache_pad_table(void)
{
    return cache.low->pads;
}

const uint64_t *ct_cache_history(uint32_t block)
{
    return cache.low->histories[block % CT_HISTORY_COUNT];
}

const uint64_t *ct_cache_literal(uint64_t value)
{
    cache.literals[used.literals] = value;
    return &cache.literals[used.literals++];
}

bool ct_cache_next(uint32_t *number, uint32_t *host, uint32_t *counter)
{
    *number = used.translations;
    *host = used.code;
    *counter = used.counters;
    return make_room();
}

void ct_cache_add(const CtTranslation *translation)
{
    const CtTranslationRecord *record = translation->record;
    cache.translations[used.translations++] =
        (Translation){used.code, used.counters, used.records, false, used.dependencies, ct_links_mark()};
    used.code += translation->size;

    size_t record_size = record->pieces_at + record->pieces_size;
    memcpy(cache.records + used.records, record, record_size);
    used.records += CT_ALIGN(record_size, sizeof(uint64_t));

    const CtDependencies *dependencies = translation->dependencies;
    memcpy(cache.dependencies + used.dependencies, dependencies->ranges,
           dependencies->count * sizeof(CtDependency));
    used.dependencies += dependencies->count;

    memcpy(cache.counters + used.counters, translation->counters,
           record->counter_count * sizeof(CtCounterUse));
    for (unsigned i = 0; record->record.kind == CT_JOURNAL_REGION && i < record->counter_count; i++)
        ct_cache_keep_marked(used.counters + i);
    __atomic_store_n(&used.counters, used.counters + record->counter_count, __ATOMIC_RELEASE);
    ct_links_add(translation->entries, translation->entry_count, translation->links, translation->link_count);
}

/* Where the parts of a translation end. */
static Translation successor(const Translation *translation)
{
    if (translation + 1 < cache.translations + used.translations)
        return translation[1];
    return (Translation){.first_dependency = used.dependencies, .first = ct_links_mark()};
}

static void discard(Translation *translation)
{
    if (!translation->is_discarded)
        ct_links_remove(translation->first, successor(translation).first);
    translation->is_discarded = true;
}

void ct_cache_discard(uint64_t start, uint64_t end)
{
    Translation *owner = cache.translations;
    for (uint32_t i = 0; i < used.dependencies; i++) {
        if (cache.dependencies[i].start >= end || cache.dependencies[i].end <= start)
            continue;
        while (successor(owner).first_dependency <= i)
            owner++;
        discard(owner);
    }
}

/* The last translation whose member at `offset` is at most `value`. */
static Translation *search(size_t offset, uint32_t value)
{
    const char *members = (const char *)cache.translations + offset;
    size_t count = CT_PARTITION_POINT(i, used.translations,
                                      *(const uint32_t *)(members + i * sizeof(Translation)) <= value);
    return &cache.translations[count ? count - 1 : 0];
}

static const CtTranslationRecord *record_of(const Translation *translation)
{
    return (const CtTranslationRecord *)(cache.records + translation->record);
}

const CtTranslationRecord *ct_cache_translation(uint32_t number)
{
    return record_of(&cache.translations[number]);
}

CtPosition ct_cache_block_position(uint32_t block)
{
    const CtTranslationRecord *record = record_of(search(offsetof(Translation, first_counter), block));
    return ct_translation_position(record, block - record->first_counter);
}

void ct_cache_discard_at(uint32_t host)
{
    discard(search(offsetof(Translation, host), host));
}

bool ct_cache_holds(uint64_t address)
{
    return address >= (uint64_t)cache.code && address < (uint64_t)cache.literals;
}

uint32_t ct_cache_host(uint64_t address)
{
    bool is_stub = address >= (uint64_t)cache.stubs;
    return is_stub ? ct_link_of_stub(address)->operand : address - (uint64_t)cache.code;
}

const CtTranslationRecord *ct_cache_locate(uint64_t address, CtPiece *piece)
{
    uint32_t host = ct_cache_host(address);
    const CtTranslationRecord *record = record_of(search(offsetof(Translation, host), host));
    *piece = ct_translation_piece_at(record, host);
    return record;
}
