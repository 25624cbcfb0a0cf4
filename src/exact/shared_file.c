#include "exact/shared_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"

#ifdef __x86_64__
extern const char runtime_start[] __asm__("_binary_src_exact_runtime_runtime_start");
extern const char runtime_end[] __asm__("_binary_src_exact_runtime_runtime_end");
#define RUNTIME_SIZE (runtime_end - runtime_start)
#else
static const char runtime_start[] = "";
#define RUNTIME_SIZE 0
#endif

enum {
    /* Out of the way of the program's own descriptors, without making the kernel's table of them large. */
    HIGHEST_DESCRIPTOR = 1023,
    PAGE = 4096,
};

struct CtSharedFile {
    int descriptor;
    int lock; /* another opening, which the target does not share: its lock says that the recorder is alive */
};

static bool set_size(int descriptor, GError **error)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    if (limit.rlim_max < CT_SLOT_LIMIT * CT_SLOT_SIZE)
        return ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "--exact keeps its counters in a sparse file in memory, which the hard limit on file size "
            "forbids. Lift it (ulimit -H -f), or set only the soft one (ulimit -S -f).");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    ssize_t size = RUNTIME_SIZE;
    bool done = (ftruncate(descriptor, CT_SLOT_LIMIT * CT_SLOT_SIZE) == 0 &&
                 pwrite(descriptor, runtime_start, size, 0) == size) ||
                ct_fail_errno(error, "cannot make room for the counters of --exact");
    setrlimit(RLIMIT_FSIZE, &limit);
    return done;
}

static bool open_file(CtSharedFile *file, GError **error)
{
    if (RUNTIME_SIZE == 0)
        return ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "--exact needs x86-64, as it translates that machine code. Here, sample instead: leave "
            "--exact out.");
    file->descriptor = memfd_create("clocktick", MFD_CLOEXEC);
    if (file->descriptor < 0)
        return ct_fail_errno(error, "--exact cannot create a file in memory (memfd_create)");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    file->lock = open(path, O_RDONLY | O_CLOEXEC);
    if (file->lock < 0 || fcntl(file->lock, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_len = 1}) != 0)
        return ct_fail_errno(error, "--exact needs /proc, but cannot lock %s", path);
    if (access(path, X_OK) != 0)
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "--exact runs its translator from a file in memory, which this system forbids. An "
                       "administrator can allow it with: sysctl vm.memfd_noexec=0");
    return set_size(file->descriptor, error);
}

CtSharedFile *ct_shared_file_new(uint64_t resolution, GError **error)
{
    CtSharedFile *file = g_new(CtSharedFile, 1);
    *file = (CtSharedFile){-1, -1};
    if (!open_file(file, error))
        g_clear_pointer(&file, ct_shared_file_free);
    else
        ct_shared_file_write(file, 0, CT_RESOLUTION_OFFSET, resolution);
    return file;
}

void ct_shared_file_free(CtSharedFile *file)
{
    if (file->lock >= 0)
        close(file->lock);
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_free(file);
}

void ct_shared_file_abandon(const CtSharedFile *file)
{
    fcntl(file->lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_len = 1});
}

static int duplicate_high(int descriptor)
{
    int copy = -1;
    for (int from = MIN(sysconf(_SC_OPEN_MAX) - 1, HIGHEST_DESCRIPTOR); copy < 0 && from > STDERR_FILENO;
         from--)
        copy = fcntl(descriptor, F_DUPFD, from);
    return copy;
}

void ct_shared_file_execute(char *const *command, int report, void *file)
{
    g_autofree char *path =
        strchr(command[0], '/') ? g_strdup(command[0]) : g_find_program_in_path(command[0]);
    if (!path) {
        errno = ENOENT;
        return;
    }
    int descriptor = duplicate_high(((CtSharedFile *)file)->descriptor);
    g_autofree char *handover = g_strdup_printf(CT_HANDOVER_PREFIX "%x,0,%x,%s", descriptor, report, path);
    size_t count = environ ? g_strv_length(environ) : 0;
    g_autofree char **environment = g_new0(char *, count + 2);
    for (size_t i = 0; i < count; i++)
        environment[i] = environ[i];
    environment[count] = handover;
    fcntl(report, F_SETFD, 0);
    fexecve(descriptor, command, environment);
}

void ct_shared_file_read(const CtSharedFile *file, uint32_t slot, uint64_t offset, void *to, size_t size)
{
    if (pread(file->descriptor, to, size, slot * CT_SLOT_SIZE + offset) != (ssize_t)size)
        memset(to, 0, size);
}

/* Through a mapping, which no limit on file size applies to. */
void ct_shared_file_write(const CtSharedFile *file, uint32_t slot, uint64_t offset, uint64_t word)
{
    off_t start = slot * CT_SLOT_SIZE + offset - offset % PAGE;
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, start);
    if (page == MAP_FAILED)
        return;
    __atomic_store_n((uint64_t *)(page + offset % PAGE), word, __ATOMIC_RELEASE);
    munmap(page, PAGE);
}

uint64_t ct_shared_file_resolution(const CtSharedFile *file)
{
    uint64_t resolution;
    ct_shared_file_read(file, 0, CT_RESOLUTION_OFFSET, &resolution, sizeof resolution);
    return resolution;
}

uint32_t ct_shared_file_last_slot(const CtSharedFile *file)
{
    uint32_t slot;
    ct_shared_file_read(file, 0, CT_SLOT_COUNT_OFFSET, &slot, sizeof slot);
    return MIN(slot, CT_SLOT_LIMIT - 1);
}

uint64_t ct_shared_file_next_data(const CtSharedFile *file, uint32_t slot, uint64_t offset)
{
    off_t found = lseek(file->lock, slot * CT_SLOT_SIZE + offset, SEEK_DATA);
    return found < 0 ? CT_SLOT_SIZE : MIN(found - slot * CT_SLOT_SIZE, CT_SLOT_SIZE);
}

void ct_shared_file_release(const CtSharedFile *file, uint32_t slot, uint64_t from, uint64_t to)
{
    from += -from % PAGE;
    to -= to % PAGE;
    if (from < to)
        fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot * CT_SLOT_SIZE + from,
                  to - from);
}
