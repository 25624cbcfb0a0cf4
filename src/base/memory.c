#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HUGE_PART = 64 << 20,
    LARGEST_IN_HEAP = 8 << 20,
    SMALLEST_MAPPED = 512 << 10,
    KEPT_FREE = 4 << 20,
};

bool ct_memory_has_room(size_t size)
{
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return false;
    munmap(room, size);
    return true;
}

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

void ct_memory_map_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPED);
    mallopt(M_TRIM_THRESHOLD, KEPT_FREE);
}

void ct_memory_use_huge_pages(void)
{
    if (!is_unlimited(RLIMIT_AS) || !is_unlimited(RLIMIT_DATA) || !mallopt(M_TOP_PAD, HUGE_PART))
        return;
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    char *start = sbrk(0);
    void *volatile growth = malloc(LARGEST_IN_HEAP / 2);
    free(growth);
    start += -(uintptr_t)start % getpagesize();
    if ((char *)sbrk(0) > start)
        madvise(start, (char *)sbrk(0) - start, MADV_HUGEPAGE);
}
