#include "ingest/sources.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/files.h"
#include "symbols/source_search.h"

enum {
    SIZE_LIMIT_MIB = 32,
};

struct CtSources {
    CtWriter *writer;
    bool store_text;
    char **source_path;
    GHashTable *by_use;     /* ids by image and path */
    GHashTable *by_version; /* ids by path, time and note, so that images share their headers */
};

CtSources *ct_sources_new(CtWriter *writer, const CtIngestOptions *options)
{
    CtSources *sources = g_new(CtSources, 1);
    *sources = (CtSources){writer, options->sources, g_strdupv((char **)options->source_path),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return sources;
}

void ct_sources_free(CtSources *sources)
{
    g_hash_table_unref(sources->by_use);
    g_hash_table_unref(sources->by_version);
    g_strfreev(sources->source_path);
    g_free(sources);
}

static char *explain_failure(CtImage *image, const CtFoundSource *found)
{
    const CtUser *user = ct_image_user(image);
    if (ct_file_is_packaged(ct_image_path(image)) && !g_path_is_absolute(found->path))
        return g_strdup("The source is not on this machine: it is in the distribution's source package.");
    if (user && (found->failure == EACCES || found->failure == EPERM))
        return g_strdup_printf(
            "The source was left out, because it could not be read as user %u, whose program names it.",
            ct_user_id(user));
    return g_strdup_printf("The source could not be read when the program was recorded (%s).%s",
                           found->failure == ENOTSUP ? "not a regular file" : g_strerror(found->failure),
                           found->failure == ENOENT ? " Record again with --source-path DIR." : "");
}

static bool is_too_large(const CtFoundSource *found)
{
    return found->status.st_size > SIZE_LIMIT_MIB << 20;
}

/* Why there is no text, or a warning about it, or NULL. */
static char *note_on(CtImage *image, const char *path, const CtFoundSource *found)
{
    if (found->fd < 0)
        return explain_failure(image, found);
    if (is_too_large(found))
        return g_strdup_printf("The source was left out, because it is over %d MiB.", SIZE_LIMIT_MIB);
    if (found->is_guess)
        return g_strdup_printf(
            "It stands in for %s, which was not found. If it is another file, record again "
            "with --source-path DIR.",
            path);
    if (!ct_file_is_packaged(ct_image_path(image)) &&
        ct_file_time(&found->status) > ct_file_time(&ct_image_binary(image)->status))
        return g_strdup("The source is newer than the binary, so its lines may not match. "
                        "Build and record again to be sure.");
    return NULL;
}

static CtId add_version(CtSources *sources, CtImage *image, const CtSourceSearch *search)
{
    CtFoundSource found = {.fd = -1};
    if (sources->store_text)
        found = ct_source_find(image, search);
    else
        found.path = ct_source_tidy_path(search->path);
    g_autofree char *shown = found.path;
    g_autofree char *note = sources->store_text ? note_on(image, search->path, &found)
                                                : g_strdup("The source was left out by --no-sources.");
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %s %s", ct_file_time(&found.status), note ?: "", shown);
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(sources->by_version, key));
    if (!id) {
        g_autoptr(GBytes) text =
            found.fd >= 0 && !is_too_large(&found) ? ct_file_read(found.fd, 0, found.status.st_size) : NULL;
        id = ct_writer_add_file(sources->writer, shown, text, note ?: text ? "" : g_strerror(errno));
        g_hash_table_insert(sources->by_version, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    if (found.fd >= 0)
        close(found.fd);
    return id;
}

CtId ct_sources_add(CtSources *sources, CtImage *image, const char *path, const char *compiled_in)
{
    g_autofree char *key = g_strdup_printf("%p %s", (void *)image, path);
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(sources->by_use, key));
    if (!id) {
        id = add_version(sources, image, &(CtSourceSearch){path, compiled_in, sources->source_path});
        g_hash_table_insert(sources->by_use, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    }
    return id;
}
