#include "exact/runtime/cache/watches.h"

#include "base/order.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/file_symbols.h"

enum {
    PREFIX_HASHES = 1024,
};

typedef struct {
    uint64_t address;
    uint32_t module;
    uint32_t function;
} Watch;

typedef struct {
    uint64_t offset;
    uint64_t start;
    uint64_t end;
    uint32_t module;
    unsigned function_count;
    bool may_be_watched[PREFIX_HASHES];
} Search;

static CtArena arena;
static Watch *watches; /* by address */
static size_t watch_count;

static size_t first_from(uint64_t address)
{
    return CT_PARTITION_POINT(i, watch_count, watches[i].address < address);
}

unsigned ct_watch_at(uint64_t address, uint32_t module)
{
    const Watch *found = watches + first_from(address);
    return found < watches + watch_count && found->address == address && found->module == module
               ? found->function
               : 0;
}

/* For as long as that module is there. */
static void add_watch(uint64_t address, uint32_t module, unsigned function)
{
    if (!watches) {
        arena = ct_arena_at(CT_PLACE_WATCHES);
        watches = arena.start;
    }
    if (ct_watch_at(address, module) || !ct_arena_grow(&arena, (watch_count + 1) * sizeof *watches))
        return;
    size_t index = first_from(address);
    if (index == watch_count || watches[index].address != address)
        memmove(watches + index + 1, watches + index, (watch_count++ - index) * sizeof *watches);
    watches[index] = (Watch){address, module, function};
}

static unsigned hash_prefix(const char *name)
{
    unsigned hash = 0;
    for (int i = 0; i < 4 && name[i]; i++)
        hash = hash * 31 + (uint8_t)name[i];
    return hash % PREFIX_HASHES;
}

static void add_if_watched(const char *name, const Elf64_Sym *symbol, uint64_t file_offset, void *data)
{
    const Search *search = data;
    uint64_t distance = file_offset - search->offset;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || distance >= search->end - search->start ||
        !search->may_be_watched[hash_prefix(name)])
        return;
    for (unsigned i = 0; i < search->function_count; i++) {
        const char *rest = ct_after_prefix(name, ct_control()->watched[i].name);
        if (rest && (!*rest || *rest == '@'))
            add_watch(search->start + distance, search->module, i + 1);
    }
}

void ct_watches_find(int descriptor, uint64_t file_size, uint64_t offset, uint64_t start, uint64_t end,
                     uint32_t module)
{
    Search search = {offset, start, end, module, CT_MIN(ct_control()->watched_count, CT_WATCHED_LIMIT)};
    for (unsigned i = 0; i < search.function_count; i++)
        search.may_be_watched[hash_prefix(ct_control()->watched[i].name)] = true;
    ct_file_symbols_each(descriptor, file_size, add_if_watched, &search);
}

bool ct_watch_pass(CtContext *context, uint32_t resume)
{
    CtWatchPassing *passing = &context->watch;
    passing->address = context->machine.pc;
    passing->resume = resume;
    bool is_repeat = passing->repeated == context->machine.pc &&
                     passing->repeated_stack == context->machine.registers[CT_RSP];
    if (is_repeat)
        passing->repeated = 0;
    return !is_repeat;
}

void ct_watch_interrupt(CtContext *context, uint64_t host, const CtMachine *machine)
{
    CtWatchPassing *passing = &context->watch;
    uint64_t resume = (uint64_t)ct_cache_code(passing->resume);
    CtPiece here, there;
    if (machine->pc != passing->address || ct_cache_locate(host, &here) != ct_cache_locate(resume, &there) ||
        here.position != there.position || ct_cache_host(host) < passing->resume)
        return;
    passing->repeated = machine->pc;
    passing->repeated_stack = machine->registers[CT_RSP];
}
