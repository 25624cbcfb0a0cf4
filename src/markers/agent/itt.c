/* A collector for VTune's ITT, which turns its calls into those of clocktick.h.
 *
 * ITT's static part calls through a table of pointers. It loads the library that INTEL_LIBITTNOTIFY64 names,
 * and has __itt_api_init fill the table in. The collector also makes the domains and the handles of strings,
 * of which it needs no more than the leading members. */
#include <pthread.h>
#include <sys/mman.h>

#include "markers/agent/process.h"
#include "markers/marker.h"

enum {
    BUCKET_COUNT = 4096,
    BLOCK_SIZE = 256 << 10,
    LONGEST_NAME = 4096,
};

typedef struct {
    const char *name; /* NULL after the last */
    void **pointer;
    void *initialiser;
    void *without_collector;
    int group;
} Function;

typedef struct {
    uint8_t magic[8];
    unsigned long version[3];
    long initialisation[3];
    pthread_mutex_t mutex;
    void *library;
    void *error_handler;
    const char **library_path;
    Function *functions;
} StaticPart;

/* Both have room for the members that ITT's headers show after these. */
typedef struct {
    const char *text;
    void *rest[4];
} StringHandle;

typedef struct {
    int is_enabled;
    const char *text;
    void *rest[4];
} Domain;

typedef struct {
    uint64_t parts[3];
} Id;

typedef struct Name {
    StringHandle handle;
    Domain domain;
    struct Name *next;
    char text[];
} Name;

typedef struct {
    size_t used;
    _Alignas(Name) char bytes[BLOCK_SIZE];
} Block;

/* These take no lock, which a fork could leave held. */
static Name *buckets[BUCKET_COUNT];
static Block *block;

/* Zeros that are never freed, or NULL. */
static void *allocate(size_t size)
{
    size = (size + _Alignof(Name) - 1) / _Alignof(Name) * _Alignof(Name);
    Block *current = __atomic_load_n(&block, __ATOMIC_ACQUIRE);
    size_t end = current ? __atomic_add_fetch(&current->used, size, __ATOMIC_RELAXED) : SIZE_MAX;
    if (end <= BLOCK_SIZE)
        return current->bytes + end - size;
    long mapped =
        CT_AGENT_CALL(SYS_mmap, 0, sizeof(Block), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (mapped < 0)
        return NULL;
    current = (Block *)mapped;
    current->used = size;
    __atomic_store_n(&block, current, __ATOMIC_RELEASE);
    return current->bytes;
}

static Name *find_or_add(const char *text)
{
    size_t length = 0;
    uint32_t hash = 0;
    for (; text && text[length] && length < LONGEST_NAME; length++)
        hash = hash * 31 + (uint8_t)text[length];
    Name **bucket = &buckets[hash % BUCKET_COUNT];
    for (Name *name = __atomic_load_n(bucket, __ATOMIC_ACQUIRE); text && name; name = name->next)
        if (length == LONGEST_NAME ? !!clocktick_after_(text, name->text)
                                   : ct_agent_texts_equal(text, name->text))
            return name;
    Name *name = text ? allocate(sizeof *name + length + 1) : NULL;
    if (!name)
        return NULL;
    name->handle.text = name->domain.text = memcpy(name->text, text, length);
    name->domain.is_enabled = true;
    while (!__atomic_compare_exchange_n(bucket, &name->next, name, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return name;
}

static StringHandle *create_handle(const char *text)
{
    Name *name = find_or_add(text);
    return name ? &name->handle : NULL;
}

static Domain *create_domain(const char *text)
{
    Name *name = find_or_add(text);
    return name ? &name->domain : NULL;
}

static void begin_task(const Domain *domain __attribute__((unused)), Id task __attribute__((unused)),
                       Id parent __attribute__((unused)), const StringHandle *name)
{
    clocktick_begin(name ? name->text : NULL);
}

/* Such a task is known by a function's address, but its end is like any other. */
static void begin_unnamed_task(void)
{
    clocktick_begin(NULL);
}

static void end_task(void)
{
    clocktick_end(NULL);
}

static void *replacement_for(const Function *function)
{
    const char *name = clocktick_after_(function->name, "__itt_") ?: "";
    if (ct_agent_texts_equal(name, "pause") || ct_agent_texts_equal(name, "detach"))
        return clocktick_pause;
    if (ct_agent_texts_equal(name, "resume"))
        return clocktick_resume;
    if (ct_agent_texts_equal(name, "domain_create"))
        return create_domain;
    if (ct_agent_texts_equal(name, "string_handle_create"))
        return create_handle;
    if (ct_agent_texts_equal(name, "task_begin"))
        return begin_task;
    if (ct_agent_texts_equal(name, "task_begin_fn"))
        return begin_unnamed_task;
    if (ct_agent_texts_equal(name, "task_end"))
        return end_task;
    return function->without_collector;
}

__attribute__((visibility("default"))) void ct_itt_init(StaticPart *part) __asm__("__itt_api_init");
void ct_itt_init(StaticPart *part)
{
    for (const Function *function = part->functions; function->name; function++)
        *function->pointer = replacement_for(function);
}
