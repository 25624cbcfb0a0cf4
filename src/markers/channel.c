#include "markers/channel.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"

extern const char agent_start[] __asm__("_binary_src_markers_agent_agent_start");
extern const char agent_end[] __asm__("_binary_src_markers_agent_agent_end");

static const off_t FILE_SIZE = CT_MARKER_MEMORY_OFFSET + sizeof(CtMarkerMemory);

struct CtMarkerChannel {
    int descriptor;
    CtMarkerHeader *header;
    GMutex lock; /* for mapping the next */
    CtMarkerMemory *_Atomic memory;
    CtRegionNames *names; /* or NULL */
};

static void *map(int descriptor, size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, CT_MARKER_MEMORY_OFFSET);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_DONTDUMP);
    return start;
}

static int create_file(GError **error)
{
    int created = memfd_create(CT_MARKER_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (created < 0) {
        ct_fail_errno(error, "a file cannot be created in memory (memfd_create)");
        return -1;
    }
    int descriptor = fcntl(created, F_DUPFD_CLOEXEC, CT_FIRST_MARKER_DESCRIPTOR);
    close(created);
    if (descriptor >= 0 && descriptor <= CT_LAST_MARKER_DESCRIPTOR)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    ct_fail(error, CT_ERROR_UNAVAILABLE, "the descriptors %d to %d are in use, or over the limit (ulimit -n)",
            CT_FIRST_MARKER_DESCRIPTOR, CT_LAST_MARKER_DESCRIPTOR);
    return -1;
}

static bool fill_file(CtMarkerChannel *channel, GError **error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)FILE_SIZE)
        return ct_fail(error, CT_ERROR_UNAVAILABLE, "the limit on file size (ulimit -f) is under %d MiB",
                       (int)(FILE_SIZE >> 20) + 1);
    ssize_t size = agent_end - agent_start;
    g_assert(size <= CT_MARKER_MEMORY_OFFSET);
    if (write(channel->descriptor, agent_start, size) != size ||
        ftruncate(channel->descriptor, FILE_SIZE) != 0 ||
        fcntl(channel->descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0 ||
        !(channel->header = map(channel->descriptor, offsetof(CtMarkerMemory, threads))))
        return ct_fail_errno(error, "a file cannot be written in memory");
    channel->header->recorder = getpid();
    g_autofree char *pid_namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    g_strlcpy(channel->header->pid_namespace, pid_namespace ?: "", sizeof channel->header->pid_namespace);
    channel->header->chunk_count = ((CtMarkerMemory *)channel->header)->taken_chunks[0] = 1;
    return true;
}

CtMarkerChannel *ct_marker_channel_new(GError **error)
{
    int descriptor = create_file(error);
    if (descriptor < 0)
        return NULL;
    CtMarkerChannel *channel = g_new(CtMarkerChannel, 1);
    *channel = (CtMarkerChannel){descriptor};
    g_mutex_init(&channel->lock);
    if (fill_file(channel, error))
        return channel;
    ct_marker_channel_free(channel);
    return NULL;
}

void ct_marker_channel_free(CtMarkerChannel *channel)
{
    if (channel->header) {
        ct_marker_channel_close(channel);
        munmap(channel->header, offsetof(CtMarkerMemory, threads));
    }
    if (channel->memory)
        munmap(channel->memory, sizeof(CtMarkerMemory));
    g_clear_pointer(&channel->names, ct_region_names_free);
    g_mutex_clear(&channel->lock);
    close(channel->descriptor);
    g_free(channel);
}

/* A program may load it after this process has gone, and another has its id. Only a privileged one could then
 * be given another user's file, and only such a one may use map_files, whose random name nobody else knows.
 */
char *ct_marker_channel_path(const CtMarkerChannel *channel)
{
    size_t page = getpagesize(), start = (size_t)channel->header;
    size_t end = start + (offsetof(CtMarkerMemory, threads) + page - 1) / page * page;
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%zx-%zx", getpid(), start, end);
    if (access(mapped, R_OK) == 0)
        return g_steal_pointer(&mapped);
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), channel->descriptor);
}

char *ct_marker_file_find(const char *mapped_path)
{
    if (!g_str_equal(mapped_path, CT_MARKER_FILE_PATH))
        return NULL;
    for (int descriptor = CT_FIRST_MARKER_DESCRIPTOR; descriptor <= CT_LAST_MARKER_DESCRIPTOR; descriptor++) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
        g_autofree char *link = g_file_read_link(path, NULL);
        if (link && g_str_has_prefix(link, mapped_path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

void ct_marker_channel_ask(CtMarkerChannel *channel, uint32_t wishes)
{
    channel->header->wishes |= wishes;
}

CtMarkerHeader *ct_marker_channel_header(const CtMarkerChannel *channel)
{
    return channel->header;
}

/* Not before, since it counts against a limit on address space. */
CtMarkerMemory *ct_marker_channel_memory(CtMarkerChannel *channel)
{
    CtMarkerHeader *header = channel->header;
    if (channel->memory || !g_atomic_int_get(&header->is_used))
        return channel->memory;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channel->lock);
    if (!channel->memory)
        channel->memory = map(channel->descriptor, sizeof(CtMarkerMemory));
    if (!channel->memory)
        header->is_closed = header->has_lost = true;
    return channel->memory;
}

void ct_marker_channel_close(CtMarkerChannel *channel)
{
    g_atomic_int_set(&channel->header->is_closed, true);
}

CtId ct_marker_channel_name(CtMarkerChannel *channel, CtWriter *writer, uint32_t region)
{
    if (!region)
        return 0;
    if (!channel->names)
        channel->names = ct_region_names_new(&channel->memory->tree, writer);
    return ct_region_names_id(channel->names, region);
}

bool ct_marker_thread_has_ended(const CtMarkerThread *thread)
{
    return tgkill(thread->pid, thread->tid, 0) != 0 && errno != EPERM;
}

void ct_marker_thread_free(CtMarkerMemory *memory, CtMarkerThread *thread)
{
    ct_nesting_abandon(&thread->nesting, &memory->tree);
    g_atomic_int_set(&thread->state, CT_MARKER_THREAD_FREE);
}

void ct_marker_channel_add_notes(CtMarkerChannel *channel, bool is_whole, GPtrArray *notes)
{
    CtMarkerMemory *memory = ct_marker_channel_memory(channel);
    if (channel->header->has_lost)
        ct_notes_add(notes,
                     "Some markers were ignored: their process had too little address space (ulimit -v) or "
                     "a pid namespace of its own, or there were too many threads.");
    if (channel->header->has_given_up)
        ct_notes_add(notes, "A marker waited too long for the recorder, so all later ones were ignored.");
    if (!memory)
        return;
    for (uint32_t i = 0; is_whole && i < MIN(memory->header.thread_count, CT_MARKER_THREAD_LIMIT); i++) {
        CtNesting nesting = memory->threads[i].nesting;
        if (memory->threads[i].state == CT_MARKER_THREAD_READY)
            ct_nesting_abandon(&nesting, &memory->tree);
    }
    ct_region_tree_add_notes(&memory->tree, notes);
}
