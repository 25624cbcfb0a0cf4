#include "exact/runtime/base/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* Just under where the heap starts to grow upwards, and far under where mappings start to grow downwards. The
 * sanitizers leave this to the application. */
#define USUAL_ORIGIN 0x555000000000
#define ORIGIN_STEP (64ULL << 30)
#define DEEPEST_STACK (1ULL << 40)

enum {
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
    LEAST_GROWTH = 64 << 10,
    HUGE_PAGE = 2 << 20,
    STACK_MARGIN = 1 << 30,
    RESERVED_SHARE = 16, /* of a limited address space */
    CLAIM_LIMIT = 3,
    ORIGIN_ATTEMPTS = 8,
};

static uint64_t origin; /* the tables lie above it, and the threads below */
static unsigned thread_places;
static struct {
    uint64_t start, size;
} claims[CLAIM_LIMIT];
static size_t claim_count;

/* The usual places are taken if the runtime is itself being counted. */
void ct_memory_init(void)
{
    uint8_t resident;
    origin = USUAL_ORIGIN;
    for (int i = 0; i < ORIGIN_ATTEMPTS && CT_SYSCALL(SYS_mincore, origin, 1, &resident) == 0; i++)
        origin -= ORIGIN_STEP;
}

void *ct_place(CtMemoryPlace place)
{
    return (void *)(origin + (uint64_t)place * CT_PLACE_SIZE);
}

CtArena ct_arena_at(CtMemoryPlace place)
{
    return (CtArena){ct_place(place), CT_PLACE_SIZE, PROT_READ | PROT_WRITE};
}

void *ct_thread_place(unsigned number)
{
    thread_places = CT_MAX(thread_places, number + 1);
    return (void *)(origin - (number + 1ULL) * CT_PLACE_SIZE);
}

/* They grow up under `setarch -L`. */
static bool mappings_grow_down(void)
{
    char *probe = ct_reserve(HUGE_PAGE);
    return probe && CT_SYSCALL(SYS_munmap, probe, HUGE_PAGE) == 0 && probe < ct_runtime_start;
}

/* The kernel put the runtime at the top of the mappings. Between there and the stack is a random gap, which
 * is nearly always vast. */
static bool has_room_above(uint64_t start, size_t size)
{
    if (!mappings_grow_down())
        return false;
    uint64_t stack = (uint64_t)__builtin_frame_address(0);
    uint64_t heap = CT_SYSCALL(SYS_brk, 0);
    uint64_t floor = stack - CT_MIN(ct_limit(RLIMIT_STACK), DEEPEST_STACK) - STACK_MARGIN;
    uint8_t resident;
    return origin == USUAL_ORIGIN && start + size < floor &&
           CT_SYSCALL(SYS_mincore, start, 1, &resident) != 0 &&
           (heap < (uint64_t)ct_runtime_start || heap > start + size);
}

void *ct_place_near_code(size_t *size, bool *is_reserved)
{
    /* Huge pages spare a large program's TLB, and would only slow a small one's start. */
    uint64_t start = CT_ALIGN((uint64_t)ct_runtime_end, HUGE_PAGE) + HUGE_PAGE + HUGE_PAGE / 2;
    *is_reserved = !has_room_above(start, *size);
    if (*is_reserved) {
        *size = CT_MIN(*size, CT_PAGE_START(ct_limit(RLIMIT_AS) / RESERVED_SHARE));
        start = CT_SYSCALL(SYS_mmap, 0, *size, PROT_NONE, ANONYMOUS, -1);
    }
    if (ct_failed((long)start))
        return NULL;
    ct_memory_claim((void *)start, *size);
    return (void *)start;
}

long ct_map_private(void *address, size_t size, int protection)
{
    long mapped = CT_SYSCALL(SYS_mmap, address, size, protection, ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    if (ct_failed(mapped))
        return mapped;
    if (mapped != (long)address) { /* before Linux 4.17 the address is only a hint */
        CT_SYSCALL(SYS_munmap, mapped, size);
        return -EEXIST;
    }
    CT_SYSCALL(SYS_madvise, address, size, MADV_DONTDUMP);
    return 0;
}

static bool extend(CtArena *arena, size_t size)
{
    char *end = (char *)arena->start + arena->size;
    size_t more = size - arena->size;
    if ((arena->is_reserved ? CT_SYSCALL(SYS_mprotect, end, more, arena->protection)
                            : ct_map_private(end, more, arena->protection)) != 0)
        return false;
    arena->size = size;
    return true;
}

bool ct_arena_grow(CtArena *arena, size_t size)
{
    if (size <= arena->size)
        return true;
    if (size > arena->limit)
        return false;
    uint64_t start = (uint64_t)arena->start;
    bool is_code = arena->protection & PROT_EXEC;
    size_t ample = CT_ALIGN(start + size + size / 4, is_code ? HUGE_PAGE : LEAST_GROWTH) - start;
    if (!extend(arena, CT_MIN(ample, arena->limit)) && !extend(arena, CT_ALIGN(size, CT_PAGE)))
        return false;
    if (is_code && arena->size > HUGE_PAGE)
        CT_SYSCALL(SYS_madvise, start + HUGE_PAGE / 2, arena->size - HUGE_PAGE / 2, MADV_HUGEPAGE);
    return true;
}

bool ct_detach_from_file(uint64_t start, uint64_t end, int protection)
{
    size_t size = end - start;
    void *copy = ct_reserve(size);
    if (!copy)
        return false;
    memcpy(copy, (const void *)start, size);
    if (CT_SYSCALL(SYS_mprotect, copy, size, protection) == 0 && ct_move_pages(copy, size, (void *)start))
        return true;
    CT_SYSCALL(SYS_munmap, copy, size);
    return false;
}

void ct_memory_claim(const void *start, size_t size)
{
    claims[claim_count].start = (uint64_t)start;
    claims[claim_count++].size = size;
    CT_SYSCALL(SYS_madvise, start, size, MADV_DONTDUMP);
}

bool ct_memory_is_ours(uint64_t address)
{
    for (size_t i = 0; i < claim_count; i++)
        if (address - claims[i].start < claims[i].size)
            return true;
    return address >= origin - (uint64_t)thread_places * CT_PLACE_SIZE &&
           address < (uint64_t)ct_place(CT_PLACE_COUNT);
}
