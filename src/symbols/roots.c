#include "symbols/roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"

enum {
    HELD_ROOT_LIMIT = 16, /* two descriptors each */
};

struct CtRoots {
    GHashTable *paths; /* for each foreign mount namespace, a path to its root */
    GArray *held;      /* the descriptors behind those */
    char *own_view;
};

/* Tells one view of the file system from another. NULL if the process has gone or is not ours to see. */
static char *view_of(const char *process)
{
    g_autofree char *namespace_path = g_strconcat(process, "/ns/mnt", NULL);
    g_autofree char *root_path = g_strconcat(process, "/root", NULL);
    struct stat space, root;
    if (stat(namespace_path, &space) != 0 || stat(root_path, &root) != 0)
        return NULL;
    return g_strdup_printf("%ju %ju %ju", (uintmax_t)space.st_ino, (uintmax_t)root.st_dev,
                           (uintmax_t)root.st_ino);
}

CtRoots *ct_roots_new(void)
{
    CtRoots *roots = g_new(CtRoots, 1);
    *roots = (CtRoots){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       g_array_new(FALSE, FALSE, sizeof(int)), view_of("/proc/self")};
    return roots;
}

void ct_roots_free(CtRoots *roots)
{
    for (guint i = 0; i < roots->held->len; i++)
        close(g_array_index(roots->held, int, i));
    g_array_unref(roots->held);
    g_hash_table_unref(roots->paths);
    g_free(roots->own_view);
    g_free(roots);
}

static int hold(CtRoots *roots, const char *process, const char *name)
{
    g_autofree char *path = g_strconcat(process, name, NULL);
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        g_array_append_val(roots->held, fd);
    return fd;
}

char *ct_roots_find(CtRoots *roots, int32_t pid)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", ct_proc_live_thread(pid));
    g_autofree char *view = view_of(process);
    if (!view || g_strcmp0(view, roots->own_view) == 0)
        return g_strdup("");
    const char *known = g_hash_table_lookup(roots->paths, view);
    if (known)
        return g_strdup(known);
    int fd = roots->held->len < 2 * HELD_ROOT_LIMIT ? hold(roots, process, "/root") : -1;
    if (fd < 0)
        return g_strconcat(process, "/root", NULL);
    hold(roots, process, "/ns/mnt");
    char *root = g_strdup_printf("/proc/self/fd/%d", fd);
    g_hash_table_insert(roots->paths, g_steal_pointer(&view), root);
    return g_strdup(root);
}
