/* The runtime has no relocations and no initialised variables, so its memory still holds its file's bytes. */
#include "exact/runtime/process/image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/process/load.h"

static CtHandover inherited;

void ct_image_init(const CtHandover *handover)
{
    inherited = *handover;
    inherited.program = inherited.mask = inherited.report = 0;
}

CtHandover ct_image_handover(void)
{
    return inherited;
}

static void read_own_headers(CtElf *elf)
{
    memcpy(&elf->header, ct_runtime_start, sizeof elf->header);
    memcpy(elf->segments, ct_runtime_start + elf->header.e_phoff, elf->header.e_phnum * sizeof(Elf64_Phdr));
}

bool ct_image_detach(void)
{
    CtElf elf;
    read_own_headers(&elf);
    bool is_detached = ct_elf_detach(&elf, (uint64_t)ct_runtime_start);
    ct_memory_claim(ct_runtime_start, CT_ALIGN(ct_runtime_end - ct_runtime_start, CT_PAGE));
    return is_detached;
}

/* Gives a descriptor or a negated errno. */
static long write_copy(void)
{
    CtElf elf;
    read_own_headers(&elf);
    if (ct_limit(RLIMIT_FSIZE) < (uint64_t)(ct_runtime_end - ct_runtime_start))
        return -EFBIG; /* which would come with a signal */
    long file = CT_SYSCALL(SYS_memfd_create, CT_RUNTIME_NAME, MFD_CLOEXEC);
    for (const Elf64_Phdr *at = elf.segments; file >= 0 && at < elf.segments + elf.header.e_phnum; at++) {
        if (at->p_type == PT_LOAD && CT_SYSCALL(SYS_pwrite64, file, ct_runtime_start + at->p_vaddr,
                                                at->p_filesz, at->p_offset) != (long)at->p_filesz) {
            CT_SYSCALL(SYS_close, file);
            return -ENOMEM;
        }
    }
    return file;
}

/* The recorder's copy needs no descriptor and no writing, but another user or a container cannot reach it. */
long ct_image_execute(const char **arguments, const char **environment)
{
    char path[sizeof "/proc/18446744073709551615/fd/18446744073709551615"];
    char *end = ct_append_number(ct_append(path, "/proc/"), inherited.recorder, 10);
    ct_append_number(ct_append(end, "/fd/"), inherited.runtime, 10);
    struct stat status = {0};
    if (CT_SYSCALL(SYS_stat, path, &status) == 0 && status.st_dev == inherited.runtime_device &&
        status.st_ino == inherited.runtime_inode)
        CT_SYSCALL(SYS_execve, path, arguments, environment);
    long file = write_copy();
    if (file < 0)
        return file;
    long error = CT_SYSCALL(SYS_execveat, file, "", arguments, environment, AT_EMPTY_PATH);
    CT_SYSCALL(SYS_close, file);
    return error;
}
