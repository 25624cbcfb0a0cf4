/* A sorted array of the mappings that are executable, shared, constant or part of a module. Any other memory
 * is private and anonymous as far as translation cares. */
#include "exact/runtime/regions.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "exact/runtime/cache.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/memory.h"

enum {
    FIRST_REGIONS = 4096,
    DEEPEST_STACK = 1 << 30,
};

static CtArena arena;
static CtRegion *regions;
static size_t region_count;
static uint32_t module_count;

bool ct_regions_init(void)
{
    arena = ct_arena_at(CT_PLACE_REGIONS);
    regions = arena.start;
    return ct_arena_grow(&arena, FIRST_REGIONS * sizeof *regions);
}

uint32_t ct_regions_module_count(void)
{
    return module_count;
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0;
    for (size_t high = region_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (regions[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static CtRegion *find(uint64_t address)
{
    size_t index = first_ending_after(address);
    return index < region_count && regions[index].start <= address ? &regions[index] : NULL;
}

CtRegion *ct_region_at(uint64_t address)
{
    CtRegion *region = find(address);
    return region && region->executable ? region : NULL;
}

CtRegion *ct_constant_region_at(uint64_t address)
{
    CtRegion *region = find(address);
    return region && region->constant ? region : NULL;
}

static void insert(size_t index, CtRegion region)
{
    if (!ct_arena_grow(&arena, (region_count + 1) * sizeof *regions))
        return;
    for (size_t i = region_count++; i > index; i--)
        regions[i] = regions[i - 1];
    regions[index] = region;
}

/* Makes `address` a boundary, and returns the first region past it. */
static size_t split(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == region_count || regions[index].start >= address)
        return index;
    insert(index, regions[index]);
    regions[index].end = regions[index + 1].start = address;
    return index + 1;
}

void ct_regions_discard(uint64_t start, uint64_t size)
{
    uint64_t end = start + CT_ALIGN(size, CT_PAGE);
    for (size_t i = first_ending_after(start); i < region_count && regions[i].start < end; i++)
        if (regions[i].translated) {
            ct_cache_discard(start, end);
            return;
        }
}

void ct_regions_unmap(uint64_t start, uint64_t size)
{
    ct_regions_discard(start, size);
    size_t first = split(start);
    size_t last = split(start + CT_ALIGN(size, CT_PAGE));
    if (last <= first)
        return;
    memmove(regions + first, regions + last, (region_count - last) * sizeof *regions);
    region_count -= last - first;
}

static void replace(CtRegion region)
{
    ct_regions_unmap(region.start, region.end - region.start);
    if (region.executable || region.shared || region.constant || region.module)
        insert(first_ending_after(region.start), region);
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

void ct_regions_map(uint64_t start, uint64_t size, int protection, bool shared, int descriptor,
                    uint64_t offset)
{
    size = CT_ALIGN(size, CT_PAGE);
    CtRegion region = {start, start + size, 0, protection & PROT_EXEC, protection & PROT_WRITE, shared};
    struct stat status = {0};
    if (region.executable && descriptor >= 0 && CT_SYSCALL(SYS_fstat, descriptor, &status) == 0) {
        char path[CT_PATH_SIZE];
        ct_descriptor_path(descriptor, path);
        if (path[0])
            region.module =
                add_module(&(CtModuleRecord){{0}, start, size, offset, status.st_dev, status.st_ino}, path);
    }
    replace(region);
}

void ct_regions_map_vdso(uint64_t start, uint64_t size)
{
    uint32_t module = add_module(&(CtModuleRecord){.start = start, .size = size}, "[vdso]");
    replace((CtRegion){start, start + size, module, .executable = true});
}

/* As far down as the stack that ends at `end` can grow. */
static uint64_t stack_floor(uint64_t end)
{
    return CT_PAGE_START(end - CT_MIN(ct_limit(RLIMIT_STACK), DEEPEST_STACK));
}

void ct_regions_protect(uint64_t start, uint64_t size, int protection)
{
    uint64_t end = start + CT_ALIGN(size, CT_PAGE);
    bool executable = protection & PROT_EXEC;
    bool writable = protection & PROT_WRITE;
    if (protection & PROT_GROWSDOWN)
        start = stack_floor(end);
    while (start < end) {
        size_t index = first_ending_after(start);
        uint64_t next = index < region_count ? regions[index].start : end;
        CtRegion region = next <= start ? regions[index] : (CtRegion){.end = next};
        region.start = start;
        start = region.end = CT_MIN(region.end, end);
        /* Only next to a module's code, or a collector that protects page by page would fill the array. */
        bool constant = protection == PROT_READ && !region.shared && index > 0 && regions[index - 1].module;
        if (region.executable != executable || (region.writable != writable && executable) ||
            region.constant != constant)
            replace((CtRegion){region.start, region.end, region.module, executable, writable, region.shared,
                               constant});
    }
}

void ct_regions_move(uint64_t start, uint64_t size, uint64_t new_start, uint64_t new_size)
{
    const CtRegion *old = find(start);
    CtRegion moved = old ? *old : (CtRegion){0};
    ct_regions_unmap(start, size);
    replace((CtRegion){new_start, new_start + CT_ALIGN(new_size, CT_PAGE), 0, moved.executable,
                       moved.writable, moved.shared});
}
