#include "exact/runtime/process/executable.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exact/runtime/base/context.h"
#include "exact/runtime/base/memory.h"
#include "exact/runtime/process/image.h"

static bool is_emulated;

bool ct_executable_is_emulated(void)
{
    return is_emulated;
}

/* After unshare(CLONE_NEWPID), a child would be the new namespace's init, and its end that of the namespace.
 */
static bool may_have_child(void)
{
    struct stat own = {0}, children = {0};
    CT_SYSCALL(SYS_stat, "/proc/self/ns/pid", &own);
    CT_SYSCALL(SYS_stat, "/proc/self/ns/pid_for_children", &children);
    return own.st_ino == children.st_ino;
}

/* The kernel asks for a capability in the caller's user namespace, as it does of an unprivileged checkpoint
 * tool. A short-lived child has that in a namespace of its own, and shares this memory. The program's
 * namespace and privileges stay as they are. */
static bool replace(struct prctl_mm_map *map, int *helper)
{
    const uint64_t call[6] = {PR_SET_MM, PR_SET_MM_MAP, (uint64_t)map, sizeof *map};
    if (CT_SYSCALL(SYS_prctl, call[0], call[1], call[2], call[3]) == 0)
        return true;
    uint64_t flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_UNTRACED | CLONE_NEWUSER;
    long child = may_have_child() ? ct_gate_prctl_in_child(flags, call) : -1;
    if (child < 0)
        return false;
    *helper = (int)child;
    int status = -1;
    CT_SYSCALL(SYS_wait4, child, &status, __WCLONE, 0);
    return status == 0;
}

/* Before Linux 5.15 only execve itself protected the file. Trying would mean opening it for writing. */
static bool kernel_protects_replacement(void)
{
    struct utsname system = {0};
    CT_SYSCALL(SYS_uname, &system);
    const char *release = system.release;
    uint64_t major = ct_read_hex(&release);
    return (major << 12 | ct_read_hex(&release)) >= 0x5015; /* decimal digits keep their order as hex */
}

int ct_executable_adopt(int descriptor, const CtElf *elf, const CtLoaded *program, struct prctl_mm_map *map)
{
    int helper = 0;
    map->exe_fd = descriptor;
    is_emulated = !ct_image_detach() || !replace(map, &helper);
    if (!is_emulated && kernel_protects_replacement())
        return helper;
    char path[CT_PATH_SIZE];
    ct_descriptor_path(descriptor, path);
    if (CT_SYSCALL(SYS_access, path, W_OK) == 0)
        ct_elf_detach(elf, program->bias);
    /* At the same address in every process, so that /proc/PID/map_files has a known link to the file. */
    CT_SYSCALL(SYS_mmap, ct_place(CT_PLACE_PROGRAM_FILE), CT_PAGE, PROT_NONE,
               MAP_PRIVATE | MAP_FIXED_NOREPLACE, descriptor);
    return helper;
}

static bool reads_as(int directory, const char *link, const char *expected)
{
    char text[CT_LINK_SIZE] = "";
    CT_SYSCALL(SYS_readlinkat, directory, link, text, sizeof text - 1);
    return ct_after_prefix(text, expected);
}

bool ct_executable_link(int directory, uint64_t path, char link[CT_LINK_SIZE])
{
    if (!is_emulated || !ct_read_program_string(
                            link, path, CT_LINK_SIZE - sizeof "../../map_files/555000000000-555000001000"))
        return false;
    char *name = (char *)ct_base_name(link);
    const char *rest = ct_after_prefix(name, "exe");
    if (!rest || *rest || !reads_as(directory, link, "/memfd:" CT_RUNTIME_NAME " (deleted)"))
        return false;
    uint64_t page = (uint64_t)ct_place(CT_PLACE_PROGRAM_FILE);
    for (int is_thread = 0; is_thread <= 1; is_thread++) {
        char *end = ct_append(name, is_thread ? "../../map_files/" : "map_files/");
        ct_append_number(ct_append(ct_append_number(end, page, 16), "-"), page + CT_PAGE, 16);
        if (reads_as(directory, link, "/"))
            return true;
    }
    return false;
}

/* Only a privileged process can follow a link in map_files. */
bool ct_executable_path(int directory, uint64_t path, char target[CT_PATH_SIZE])
{
    char link[CT_LINK_SIZE];
    if (!ct_executable_link(directory, path, link))
        return false;
    long length = CT_SYSCALL(SYS_readlinkat, directory, link, target, CT_PATH_SIZE - 1);
    target[CT_MAX(length, 0)] = '\0';
    return true;
}
