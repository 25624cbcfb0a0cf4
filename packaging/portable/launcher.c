/* The portable archive's bin/NAME, which starts lib/clocktick/NAME with the libraries beside that.
 *
 * A program names its dynamic loader by an absolute path, and an archive has none. Executing the loader would
 * make it the process's name, command line and /proc/self/exe. So this static program maps the loader as the
 * kernel would, and jumps to it.
 *
 * The loader is shown no environment, because LD_PRELOAD, LD_LIBRARY_PATH and the like are meant for programs
 * of the system's own C library. setup.c puts the environment back before main. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launcher.h"

#define SYSTEM_PRELOADS "/etc/ld.so.preload"

enum {
    STATUS_FAILED = 125,
    MOST_SEGMENTS = 32,
    ADDED_WORDS = 16, /* room on the new stack for what the old one lacks */
};

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    char *base;
} Loader;

/* The path of `name` in lib/clocktick, or with NULL of the launcher's namesake. */
static char *bundled(const char *name)
{
    const char *started = (const char *)getauxval(AT_EXECFN);
    char own[PATH_MAX];
    if (!realpath(started, own))
        err(STATUS_FAILED, "cannot find %s", started);
    char *slash = strrchr(own, '/');
    char *path;
    if (asprintf(&path, "%.*s/../lib/clocktick/%s", (int)(slash - own), own, name ?: slash + 1) < 0)
        err(STATUS_FAILED, "cannot start");
    if (access(path, R_OK) != 0)
        err(STATUS_FAILED, "keep the archive's folder whole, and link to its programs. Cannot read %s", path);
    return path;
}

/* The loader has no option to ignore that list, whose libraries are for the system's C library too. */
static void forget_system_preloads(char *start, size_t size)
{
    char *name = memmem(start, size, SYSTEM_PRELOADS, sizeof SYSTEM_PRELOADS);
    if (name)
        *name = '\0';
}

static int protection_of(const Elf64_Phdr *segment)
{
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* `base` is zeroed memory, which stays wherever the file does not cover it. */
static int map_segment(int file, const Elf64_Phdr *segment, char *base)
{
    size_t page = getauxval(AT_PAGESZ), before = segment->p_vaddr % page;
    char *start = base + segment->p_vaddr - before;
    size_t size = before + segment->p_filesz;
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file,
             (off_t)(segment->p_offset - before)) == MAP_FAILED)
        return -1;
    if (segment->p_memsz > segment->p_filesz)
        memset(start + size, 0, -size % page);
    if (access(SYSTEM_PRELOADS, F_OK) == 0)
        forget_system_preloads(start, size);
    return mprotect(start, before + segment->p_memsz, protection_of(segment));
}

static void load(const char *path, Loader *loader)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        err(STATUS_FAILED, "cannot open %s", path);
    if (read(file, &loader->header, sizeof loader->header) != sizeof loader->header ||
        memcmp(loader->header.e_ident, ELFMAG, SELFMAG) != 0 || loader->header.e_phnum > MOST_SEGMENTS ||
        pread(file, loader->segments, sizeof loader->segments, (off_t)loader->header.e_phoff) !=
            sizeof loader->segments)
        errx(STATUS_FAILED, "%s is damaged. Unpack the archive again.", path);

    const Elf64_Phdr *end = loader->segments + loader->header.e_phnum;
    size_t size = 0;
    for (const Elf64_Phdr *segment = loader->segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD) /* they ascend from 0 */
            size = segment->p_vaddr + segment->p_memsz;
    loader->base = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (const Elf64_Phdr *segment = loader->segments; segment < end; segment++)
        if (loader->base == MAP_FAILED ||
            (segment->p_type == PT_LOAD && map_segment(file, segment, loader->base) != 0))
            err(STATUS_FAILED, "cannot map %s", path);
    close(file);
}

/* Finding its own entry point here tells the loader that it was run as a command. */
static uintptr_t auxiliary_value(const Elf64_auxv_t *entry, const Loader *loader)
{
    switch (entry->a_type) {
    case AT_PHDR:
        return (uintptr_t)loader->base + loader->header.e_phoff;
    case AT_PHNUM:
        return loader->header.e_phnum;
    case AT_ENTRY:
        return (uintptr_t)loader->base + loader->header.e_entry;
    default:
        return entry->a_un.a_val;
    }
}

static _Noreturn void jump(const void *entry, const uintptr_t *stack)
{
#ifdef __x86_64__
    __asm__ volatile("mov %1, %%rsp; jmp *%0" : : "r"(entry), "r"(stack) : "memory");
#else
    __asm__ volatile("mov sp, %1; mov x16, %0; br x16" : : "r"(entry), "r"(stack) : "x16", "memory");
#endif
    __builtin_unreachable();
}

static size_t length_of(char *const *words)
{
    size_t length = 0;
    while (words[length])
        length++;
    return length;
}

int main(int argc, char **argv)
{
    char *loader_path = bundled("ld.so"), *program = bundled(NULL);
    Loader loader;
    load(loader_path, &loader);

    /* The loader would split a real path at its colons and spaces. */
    const char *words[] = {loader_path, "--inhibit-cache",  "--library-path", "$ORIGIN",
                           "--preload", "$ORIGIN/setup.so", "--argv0",        argc > 0 ? argv[0] : program,
                           program};
    const Elf64_auxv_t *vector = (const Elf64_auxv_t *)(environ + length_of(environ) + 1);
    size_t vector_length = 0;
    while (vector[vector_length].a_type != AT_NULL)
        vector_length++;

    _Alignas(16) uintptr_t stack[argc + 2 * vector_length + ADDED_WORDS];
    uintptr_t *next = stack + 1;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        *next++ = (uintptr_t)words[i];
    for (int i = 1; i < argc; i++)
        *next++ = (uintptr_t)argv[i];
    stack[0] = next - (stack + 1);
    *next++ = 0; /* ends the arguments */
    *next++ = 0; /* ends the environment */
    *next++ = AT_ENVIRONMENT;
    *next++ = (uintptr_t)environ;
    for (size_t i = 0; i <= vector_length; i++) {
        *next++ = vector[i].a_type;
        *next++ = auxiliary_value(&vector[i], &loader);
    }
    jump(loader.base + loader.header.e_entry, stack);
}
