/* A sorted array of the mappings that are executable, shared, constant or part of a module. Any other memory
 * is private and anonymous as far as translation cares. */
#include "exact/runtime/cache/mappings.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/order.h"
#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/memory.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/watches.h"

enum {
    FIRST_REGIONS = 4096,
    DEEPEST_STACK = 1 << 30,
};

static CtArena arena;
static CtProgramMapping *mappings;
static size_t mapping_count;
static uint32_t module_count;

bool ct_mappings_init(void)
{
    arena = ct_arena_at(CT_PLACE_MAPPINGS);
    mappings = arena.start;
    return ct_arena_grow(&arena, FIRST_REGIONS * sizeof *mappings);
}

uint32_t ct_mappings_module_count(void)
{
    return module_count;
}

static size_t first_ending_after(uint64_t address)
{
    return CT_PARTITION_POINT(i, mapping_count, mappings[i].end <= address);
}

static CtProgramMapping *find(uint64_t address)
{
    size_t index = first_ending_after(address);
    return index < mapping_count && mappings[index].start <= address ? &mappings[index] : NULL;
}

CtProgramMapping *ct_code_mapping_at(uint64_t address)
{
    CtProgramMapping *mapping = find(address);
    return mapping && mapping->executable ? mapping : NULL;
}

CtProgramMapping *ct_constant_mapping_at(uint64_t address)
{
    CtProgramMapping *mapping = find(address);
    return mapping && mapping->constant ? mapping : NULL;
}

static void insert(size_t index, CtProgramMapping mapping)
{
    if (!ct_arena_grow(&arena, (mapping_count + 1) * sizeof *mappings))
        return;
    for (size_t i = mapping_count++; i > index; i--)
        mappings[i] = mappings[i - 1];
    mappings[index] = mapping;
}

/* Makes `address` a boundary, and returns the first mapping past it. */
static size_t split(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == mapping_count || mappings[index].start >= address)
        return index;
    insert(index, mappings[index]);
    mappings[index].end = mappings[index + 1].start = address;
    return index + 1;
}

void ct_mappings_discard(uint64_t start, uint64_t size)
{
    uint64_t end = start + CT_ALIGN(size, CT_PAGE);
    for (size_t i = first_ending_after(start); i < mapping_count && mappings[i].start < end; i++)
        if (mappings[i].translated) {
            ct_cache_discard(start, end);
            return;
        }
}

void ct_mappings_unmap(uint64_t start, uint64_t size)
{
    ct_mappings_discard(start, size);
    size_t first = split(start);
    size_t last = split(start + CT_ALIGN(size, CT_PAGE));
    if (last <= first)
        return;
    memmove(mappings + first, mappings + last, (mapping_count - last) * sizeof *mappings);
    mapping_count -= last - first;
}

static void replace(CtProgramMapping mapping)
{
    ct_mappings_unmap(mapping.start, mapping.end - mapping.start);
    if (mapping.executable || mapping.shared || mapping.constant || mapping.module)
        insert(first_ending_after(mapping.start), mapping);
}

static uint32_t add_module(const CtModuleRecord *module, const char *path)
{
    CtModuleRecord *record = ct_journal_begin(CT_JOURNAL_MODULE, sizeof *module + strlen(path) + 1);
    if (!record)
        return 0;
    CtJournalRecord head = record->record;
    *record = *module;
    record->record = head;
    record->user = CT_SYSCALL(SYS_geteuid) ?: CT_SYSCALL(SYS_getuid);
    ct_append(record->path, path);
    ct_journal_commit(record);
    return ++module_count;
}

void ct_mappings_map(uint64_t start, uint64_t size, int protection, bool shared, int descriptor,
                     uint64_t offset)
{
    size = CT_ALIGN(size, CT_PAGE);
    CtProgramMapping mapping = {start, start + size, 0, protection & PROT_EXEC, protection & PROT_WRITE,
                                shared};
    struct stat status = {0};
    if (mapping.executable && descriptor >= 0 && CT_SYSCALL(SYS_fstat, descriptor, &status) == 0) {
        char path[CT_PATH_SIZE];
        ct_descriptor_path(descriptor, path);
        if (path[0])
            mapping.module =
                add_module(&(CtModuleRecord){{0}, start, size, offset, status.st_dev, status.st_ino}, path);
    }
    if (mapping.module && S_ISREG(status.st_mode))
        ct_watches_find(descriptor, status.st_size, offset, start, start + size, mapping.module);
    replace(mapping);
}

void ct_mappings_map_vdso(uint64_t start, uint64_t size)
{
    uint32_t module = add_module(&(CtModuleRecord){.start = start, .size = size}, "[vdso]");
    replace((CtProgramMapping){start, start + size, module, .executable = true});
}

/* As far down as the stack that ends at `end` can grow. */
static uint64_t stack_floor(uint64_t end)
{
    return CT_PAGE_START(end - CT_MIN(ct_limit(RLIMIT_STACK), DEEPEST_STACK));
}

void ct_mappings_protect(uint64_t start, uint64_t size, int protection)
{
    uint64_t end = start + CT_ALIGN(size, CT_PAGE);
    bool executable = protection & PROT_EXEC;
    bool writable = protection & PROT_WRITE;
    if (protection & PROT_GROWSDOWN)
        start = stack_floor(end);
    while (start < end) {
        size_t index = first_ending_after(start);
        uint64_t next = index < mapping_count ? mappings[index].start : end;
        CtProgramMapping mapping = next <= start ? mappings[index] : (CtProgramMapping){.end = next};
        mapping.start = start;
        start = mapping.end = CT_MIN(mapping.end, end);
        /* Only next to a module's code, or a collector that protects page by page would fill the array. */
        bool constant = protection == PROT_READ && !mapping.shared && index > 0 && mappings[index - 1].module;
        if (mapping.executable != executable || (mapping.writable != writable && executable) ||
            mapping.constant != constant)
            replace((CtProgramMapping){mapping.start, mapping.end, mapping.module, executable, writable,
                                       mapping.shared, constant});
    }
}

void ct_mappings_move(uint64_t start, uint64_t size, uint64_t new_start, uint64_t new_size)
{
    const CtProgramMapping *old = find(start);
    CtProgramMapping moved = old ? *old : (CtProgramMapping){0};
    ct_mappings_unmap(start, size);
    replace((CtProgramMapping){new_start, new_start + CT_ALIGN(new_size, CT_PAGE), 0, moved.executable,
                               moved.writable, moved.shared});
}
