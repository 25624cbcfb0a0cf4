#include "symbols/images.h"
#include "markers/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/proc.h"
#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/jitdump.h"
#include "symbols/roots.h"

#define DELETED " (deleted)"

struct CtImages {
    CtArch arch;
    const CtImageFinder *finder;
    CtImage *kernel, *unknown, *stack;

    GMutex lock;        /* over the rest */
    GPtrArray *all;     /* owns the images */
    GHashTable *by_key; /* the image for each file's identity */
    GHashTable *failed; /* the same for files that could not be had, which are tried again */
    GHashTable *pinned; /* the image for each mapping, from its pinning to its use */
    GHashTable *owners; /* by pid, the CtJitOwner of each process that has mapped anonymous code */
    CtRoots *roots;
};

static CtImage *add(CtImages *images, CtImageSource source)
{
    source.arch = images->arch;
    CtImage *image = ct_image_new(&source);
    g_ptr_array_add(images->all, image);
    return image;
}

CtImages *ct_images_new(CtArch arch, const CtImageFinder *finder)
{
    CtImages *images = g_new(CtImages, 1);
    *images = (CtImages){
        .arch = arch,
        .finder = finder,
        .all = g_ptr_array_new_with_free_func((GDestroyNotify)ct_image_free),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .pinned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .owners = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_jit_owner_free),
        .roots = ct_roots_new(),
    };
    g_mutex_init(&images->lock);
    const char *kallsyms = finder ? finder->kallsyms : NULL;
    const char *problem =
        !finder || kallsyms
            ? NULL
            : "Kernel functions have no names, because the symbols of that boot are not known. "
              "Save its /proc/kallsyms, as root, to DIR/proc/kallsyms and give --symfs DIR.";
    images->kernel = add(images, (CtImageSource){CT_MODULE_KERNEL, .path = "[kernel]", .problem = problem,
                                                 .kallsyms = kallsyms});
    problem = "Some samples lie outside all the code that is known to have been mapped. The kernel may have "
              "dropped the records of those mappings; a lower sampling rate helps.";
    images->unknown =
        add(images, (CtImageSource){CT_MODULE_UNKNOWN, .path = "[unknown]", .problem = problem});
    problem =
        "Code on a stack is the trampoline through which an internal procedure is called when it is passed "
        "as an argument. With -g or --exact, record credits it to that procedure.";
    images->stack = add(images, (CtImageSource){CT_MODULE_JIT, .path = CT_STACK_MODULE, .problem = problem});
    return images;
}

void ct_images_free(CtImages *images)
{
    ct_roots_free(images->roots);
    g_hash_table_unref(images->owners);
    g_hash_table_unref(images->pinned);
    g_hash_table_unref(images->failed);
    g_hash_table_unref(images->by_key);
    g_ptr_array_unref(images->all);
    g_mutex_clear(&images->lock);
    g_free(images);
}

CtImage *ct_images_kernel(const CtImages *images)
{
    return images->kernel;
}

CtImage *ct_images_unknown(const CtImages *images)
{
    return images->unknown;
}

CtImage *ct_images_stack(const CtImages *images)
{
    return images->stack;
}

bool ct_images_are_live(const CtImages *images)
{
    return !images->finder;
}

static bool is_mapped_file(const CtBinary *binary, const CtRawMapping *mapping)
{
    /* The kernel reports at most 20 bytes of a build id. Devices are not compared: on btrfs and overlayfs it
     * reports another one than stat does. */
    g_autofree char *id = ct_build_id_text(mapping->build_id, mapping->build_id_size);
    return *id ? g_str_has_prefix(binary->build_id, id) : binary->status.st_ino == mapping->inode;
}

/* NULL with `failure` set to an errno, or to 0 if another file has taken its place. */
static CtBinary *open_mapped_file(const CtRawMapping *mapping, const char *root, const char *path,
                                  int *failure)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", ct_proc_live_thread(mapping->pid));
    g_autofree char *map_file =
        g_strdup_printf("/map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->start + mapping->size);
    g_autofree char *own_copy = ct_marker_file_find(path);
    const struct {
        const char *root, *path;
    } places[] = {
        {root, path}, {"", *root ? path : NULL}, {process, map_file}, {process, "/exe"}, {"", own_copy}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (!places[i].path)
            continue;
        g_autoptr(CtBinary) binary = ct_binary_open(places[i].root, places[i].path);
        if (i == 0)
            *failure = binary ? 0 : errno;
        if (binary && is_mapped_file(binary, mapping))
            return g_steal_pointer(&binary);
    }
    return NULL;
}

static char *explain_failure(const char *path, int failure)
{
    if (failure != 0 && failure != ENOENT)
        return g_strdup_printf("%s could not be read (%s), so its code has no names.", path,
                               g_strerror(failure));
    return g_strdup_printf(
        "%s was %s before it could be read, so its code has no names. Leave it in place until "
        "the recording has ended.",
        path, failure ? "deleted" : "replaced by another build");
}

static bool still_maps(const CtRawMapping *mapping, const char *path, ino_t inode)
{
    g_autofree char *text = ct_proc_read("%d/maps", ct_proc_live_thread(mapping->pid));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uintmax_t found;
        int path_at = 0;
        if (sscanf(line, "%*s %*s %*s %*s %ju %n", &found, &path_at) == 1 && found == inode &&
            g_str_has_prefix(line + path_at, path))
            return true;
    }
    return false;
}

/* The process with that id may no longer be the one that mapped the file. Whoever owns the file chose the
 * paths in it, so without proof they get no rights but their own. */
static CtRights rights_for(const CtRawMapping *mapping, const CtUser *runner, const char *path,
                           const CtBinary *binary)
{
    uid_t owner = binary ? binary->status.st_uid : 0;
    if (geteuid() != 0 || owner == 0 || owner == ct_user_id(runner) ||
        still_maps(mapping, path, binary->status.st_ino))
        return (CtRights){runner, mapping->pid};
    return (CtRights){ct_user_by_id(owner)};
}

static CtImage *add_file(CtImages *images, const CtRawMapping *mapping, const CtUser *runner,
                         const char *path, const char *key)
{
    g_autofree char *root = ct_roots_find(images->roots, mapping->pid);
    int failure = 0;
    CtBinary *binary = open_mapped_file(mapping, root, path, &failure);
    if (!binary && g_hash_table_contains(images->failed, key))
        return g_hash_table_lookup(images->failed, key);
    g_autofree char *problem = binary ? NULL : explain_failure(path, failure);
    CtImage *image =
        add(images, (CtImageSource){CT_MODULE_FILE, .path = path, .root = root, .binary = binary,
                                    .problem = problem, .rights = rights_for(mapping, runner, path, binary)});
    g_hash_table_insert(binary ? images->by_key : images->failed, g_strdup(key), image);
    return image;
}

/* Every 64-bit process has the same vdso as we do. */
static CtImage *add_vdso(CtImages *images, const CtRawMapping *mapping, const char *key)
{
    const Elf64_Ehdr *own = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    CtImageSource source = {CT_MODULE_VDSO, .path = mapping->path};
    if (own && mapping->start > UINT32_MAX)
        source.binary =
            ct_binary_new(g_bytes_new(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize));
    if (!source.binary)
        source.problem = "The vdso's functions have no names: it is not the one that this process has.";
    CtImage *image = add(images, source);
    g_hash_table_insert(images->by_key, g_strdup(key), image);
    return image;
}

static bool is_anonymous(const char *path)
{
    static const char *const names[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(path, names[i]))
            return true;
    return (*path != '/' && strcmp(path, "[vdso]") != 0) || ct_jitdump_is_named(path);
}

/* An inode can be overwritten, or reused by the next build, so its time is part of the identity. */
static char *version_of(CtImages *images, const CtRawMapping *mapping, const char *path)
{
    g_autofree char *root = ct_roots_find(images->roots, mapping->pid);
    struct stat status;
    int fd = ct_file_open(root, path, &status);
    if (fd >= 0)
        close(fd);
    return g_strdup_printf("%" PRIu64 ":%" PRIu64 ":%" PRId64, mapping->device, mapping->inode,
                           fd >= 0 && status.st_ino == mapping->inode ? ct_file_time(&status) : 0);
}

/* What tells apart the images that had one path. */
static char *identity_of(CtImages *images, const CtRawMapping *mapping, const char *path)
{
    if (*path == '[') /* the vdso */
        return g_strdup(mapping->start > UINT32_MAX ? "64" : "32");
    if (mapping->build_id_size)
        return ct_build_id_text(mapping->build_id, mapping->build_id_size);
    if (images->finder)
        return g_strdup_printf("%" PRIu64, mapping->inode);
    return version_of(images, mapping, path);
}

static CtImage *find_or_add(CtImages *images, const CtRawMapping *mapping)
{
    size_t length = strlen(mapping->path) - (g_str_has_suffix(mapping->path, DELETED) ? strlen(DELETED) : 0);
    g_autofree char *path = g_strndup(mapping->path, length);
    bool is_vdso = *path == '[';
    g_autofree char *version = identity_of(images, mapping, path);
    const CtUser *runner =
        is_vdso || images->finder ? NULL : ct_user_of_process(mapping->pid, mapping->claimed_user);
    g_autofree char *key = g_strdup_printf("%p %s %s", (const void *)runner, version, path);
    CtImage *image = g_hash_table_lookup(images->by_key, key);
    if (image)
        return image;
    if (images->finder) {
        image = images->finder->open(images->finder, mapping, path);
        g_ptr_array_add(images->all, image);
        g_hash_table_insert(images->by_key, g_steal_pointer(&key), image);
        return image;
    }
    return is_vdso ? add_vdso(images, mapping, key) : add_file(images, mapping, runner, path, key);
}

static char *pin_key(const CtRawMapping *mapping)
{
    g_autofree char *id = ct_build_id_text(mapping->build_id, mapping->build_id_size);
    return g_strdup_printf("%d %u %" PRIx64 " %" PRIu64 " %s %s", mapping->pid, mapping->claimed_user,
                           mapping->start, mapping->inode, id, mapping->path);
}

static void pin_owner(CtImages *images, int32_t pid)
{
    g_autofree char *root = ct_roots_find(images->roots, pid);
    CtJitOwner *owner = ct_jit_owner_new(pid, root);
    if (ct_proc_live_thread(pid))
        g_hash_table_insert(images->owners, GINT_TO_POINTER(pid), owner);
    else
        ct_jit_owner_free(owner);
}

void ct_images_pin(CtImages *images, const CtRawMapping *mapping)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&images->lock);
    if (is_anonymous(mapping->path))
        pin_owner(images, mapping->pid);
    else
        g_hash_table_insert(images->pinned, pin_key(mapping), find_or_add(images, mapping));
}

CtImage *ct_images_get(CtImages *images, const CtRawMapping *mapping)
{
    if (is_anonymous(mapping->path))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&images->lock);
    g_autofree char *key = pin_key(mapping);
    CtImage *image = g_hash_table_lookup(images->pinned, key) ?: find_or_add(images, mapping);
    g_hash_table_remove(images->pinned, key);
    /* Some JITs map their code from a memfd, to have it writable at another address. */
    return g_str_has_prefix(mapping->path, "/memfd:") && !ct_image_binary(image) ? NULL : image;
}

CtImage *ct_images_new_jit(CtImages *images, int32_t pid, CtImage *parent)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&images->lock);
    CtImageSource source = {CT_MODULE_JIT, .path = "[jit]"};
    CtJitOwner *owner = NULL;
    if (!images->finder) {
        pin_owner(images, pid);
        if (!g_hash_table_steal_extended(images->owners, GINT_TO_POINTER(pid), NULL, (void **)&owner))
            owner = ct_jit_owner_new(pid, "");
    } else if (images->finder->jit_root) {
        owner = ct_jit_owner_new_past(pid, images->finder->jit_root);
    }
    source.jit = owner ? ct_jit_new(owner, parent ? ct_image_jit(parent) : NULL) : NULL;
    return add(images, source);
}
