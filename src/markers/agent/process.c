#include "markers/agent/process.h"

#include <elf.h>
#include <sys/prctl.h>

enum {
    MOST_AUXILIARIES = 64,
    THREAD_BLOCK_SIZE = 4096,
};

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)value;
    return to;
}

bool ct_agent_texts_equal(const char *a, const char *b)
{
    const char *rest = clocktick_after_(a, b);
    return rest && !*rest;
}

/* The vdso is mapped whole, as it lies in its file. */
static const char *find_clock(const char *vdso)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)vdso;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(vdso + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const Elf64_Sym *)(vdso + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols; i++) {
            const char *name = vdso + sections[table->sh_link].sh_offset + symbols[i].st_name;
            if (ct_agent_texts_equal(name, "__vdso_clock_gettime") ||
                ct_agent_texts_equal(name, "__kernel_clock_gettime"))
                return vdso + symbols[i].st_value - table->sh_addr + table->sh_offset;
        }
    }
    return NULL;
}

static const char *thread_pointer(void)
{
    const char *pointer;
#ifdef __x86_64__
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

/* glibc has the kernel keep each thread's id in the thread's own block, and so also after a fork. */
static long find_tid_offset(void)
{
    const int32_t *kept = NULL;
    CT_AGENT_CALL(SYS_prctl, PR_GET_TID_ADDRESS, &kept);
    if (!kept || *kept != CT_AGENT_CALL(SYS_gettid))
        return 0;
    long offset = (const char *)kept - thread_pointer();
    return offset > -THREAD_BLOCK_SIZE && offset < THREAD_BLOCK_SIZE ? offset : 0;
}

/* Under an emulator such as valgrind, /proc may name a vdso that is gone. */
static bool is_mapped(uint64_t page)
{
    uint8_t is_resident;
    return CT_AGENT_CALL(SYS_mincore, page, 1, &is_resident) == 0;
}

void ct_agent_examine(CtAgentProcess *process)
{
    Elf64_auxv_t entries[MOST_AUXILIARIES] = {0};
    long file = clocktick_open_("/proc/self/auxv", 0);
    CT_AGENT_CALL(SYS_read, file, entries, sizeof entries);
    clocktick_close_(file);
    for (const Elf64_auxv_t *entry = entries; entry < entries + MOST_AUXILIARIES; entry++) {
        if (entry->a_type == AT_SYSINFO_EHDR && is_mapped(entry->a_un.a_val))
            process->read_clock = (typeof(process->read_clock))find_clock((const char *)entry->a_un.a_val);
        if (entry->a_type == AT_RANDOM || entry->a_type == AT_ENTRY)
            process->program += entry->a_un.a_val;
    }
    process->pid = (int32_t)CT_AGENT_CALL(SYS_getpid);
    process->tid_offset = find_tid_offset();
}

uint64_t ct_agent_now(const CtAgentProcess *process)
{
    struct timespec time = {0};
    if (process->read_clock)
        process->read_clock(CLOCK_MONOTONIC, &time);
    else
        CT_AGENT_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

int32_t ct_agent_tid(const CtAgentProcess *process)
{
    return process->tid_offset ? *(const volatile int32_t *)(thread_pointer() + process->tid_offset)
                               : (int32_t)CT_AGENT_CALL(SYS_gettid);
}
