#include "ingest/sources.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/files.h"

enum {
    SIZE_LIMIT_MIB = 32,
};

struct CtSources {
    CtWriter *writer;
    bool store_text;
    GHashTable *by_use;     /* ids by image and path */
    GHashTable *by_version; /* ids by path, time and note, so that images share their headers */
};

CtSources *ct_sources_new(CtWriter *writer, bool store_text)
{
    CtSources *sources = g_new(CtSources, 1);
    *sources = (CtSources){writer, store_text, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return sources;
}

void ct_sources_free(CtSources *sources)
{
    g_hash_table_unref(sources->by_use);
    g_hash_table_unref(sources->by_version);
    g_free(sources);
}

/* -1 if there is no text to store. `note` is set to the reason, or to a warning, or left alone. */
static int open_source(CtImage *image, const char *path, struct stat *status, char **note)
{
    bool packaged = ct_file_is_packaged(ct_image_path(image));
    bool relative = !g_path_is_absolute(path);
    /* A package's relative paths start from a folder on the machine that built it. */
    if (packaged && relative) {
        *note = g_strdup("The source is not on this machine: it is in the distribution's source package.");
        return -1;
    }
    const CtUser *user = ct_image_user(image);
    int fd = ct_file_open_as(user, relative ? "" : ct_image_root(image), path, status);
    if (fd < 0 && user && (errno == EACCES || errno == EPERM)) {
        *note = g_strdup_printf(
            "The source was left out, because it could not be read as user %u, whose program names it.",
            ct_user_id(user));
    } else if (fd < 0) {
        *note = g_strdup_printf("The source could not be read when the program was recorded (%s).",
                                errno == ENOTSUP ? "not a regular file" : g_strerror(errno));
    } else if (status->st_size > SIZE_LIMIT_MIB << 20) {
        *note = g_strdup_printf("The source was left out, because it is over %d MiB.", SIZE_LIMIT_MIB);
        close(fd);
        return -1;
    } else if (!packaged && ct_file_time(status) > ct_file_time(&ct_image_binary(image)->status)) {
        *note = g_strdup("The source is newer than the binary, so its lines may not match. "
                         "Build and record again to be sure.");
    }
    return fd;
}

static CtId add_version(CtSources *sources, CtImage *image, const char *path)
{
    struct stat status = {0};
    g_autofree char *note = NULL;
    int fd = -1;
    if (sources->store_text)
        fd = open_source(image, path, &status, &note);
    else
        note = g_strdup("The source was left out by --no-sources.");
    g_autofree char *shown = g_path_is_absolute(path) ? g_canonicalize_filename(path, NULL) : g_strdup(path);
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %s %s", ct_file_time(&status), note ?: "", shown);
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(sources->by_version, key));
    if (!id) {
        g_autoptr(GBytes) text = fd >= 0 ? ct_file_read(fd, 0, status.st_size) : NULL;
        id = ct_writer_add_file(sources->writer, shown, text, note ?: text ? "" : g_strerror(errno));
        g_hash_table_insert(sources->by_version, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    if (fd >= 0)
        close(fd);
    return id;
}

CtId ct_sources_add(CtSources *sources, CtImage *image, const char *path)
{
    g_autofree char *key = g_strdup_printf("%p %s", (void *)image, path);
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(sources->by_use, key));
    if (!id) {
        id = add_version(sources, image, path);
        g_hash_table_insert(sources->by_use, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    return id;
}
