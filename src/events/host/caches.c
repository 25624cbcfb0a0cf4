#include "events/host/caches.h"

#include <unistd.h>

#include "events/host/sysfs.h"

#define CACHE_FILE "devices/system/cpu/cpu%d/cache/index%d/%s"

enum {
    KIB = 1024,
};

static uint64_t read_number(int cpu, int index, const char *name)
{
    g_autofree char *text = ct_sysfs_read(CACHE_FILE, cpu, index, name);
    return g_ascii_strtoull(text ?: "", NULL, 10);
}

/* A sandbox may have no /sys, but the C library asks the CPU. */
static CtHostCache ask_library(int cpu, CtHostCacheLevel level)
{
    static const int sizes[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
    static const int ways[] = {_SC_LEVEL1_DCACHE_ASSOC, _SC_LEVEL2_CACHE_ASSOC, _SC_LEVEL3_CACHE_ASSOC};
    return (CtHostCache){MAX(sysconf(sizes[level]), 0), MAX(sysconf(ways[level]), 0),
                         level == CT_HOST_L3 ? 0 : cpu};
}

CtHostCache ct_host_cache(int cpu, CtHostCacheLevel level)
{
    for (int index = 0;; index++) {
        g_autofree char *type = ct_sysfs_read(CACHE_FILE, cpu, index, "type");
        if (!type)
            return index == 0 ? ask_library(cpu, level) : (CtHostCache){0};
        if (!g_str_equal(type, "Instruction") && read_number(cpu, index, "level") == level + 1U)
            return (CtHostCache){KIB * read_number(cpu, index, "size"),
                                 read_number(cpu, index, "ways_of_associativity"),
                                 (int)read_number(cpu, index, "shared_cpu_list")};
    }
}
