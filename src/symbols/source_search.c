#include "symbols/source_search.h"

#include <errno.h>
#include <string.h>

#include "symbols/files.h"

static bool try_in(CtImage *image, const char *root, const char *folder, const char *name,
                   CtFoundSource *found)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    int fd = ct_file_open_as(ct_image_user(image), root, path, &status);
    if (fd < 0)
        return false;
    g_free(found->path);
    *found = (CtFoundSource){fd, .status = status, .path = g_canonicalize_filename(path, NULL)};
    return true;
}

/* The longest ending of the path that is in any of the user's folders. A package has many files, so there a
 * name without a folder is too likely to be another file's. */
static bool try_source_path(CtImage *image, const CtSourceSearch *search, bool is_packaged,
                            CtFoundSource *found)
{
    for (const char *ending = search->path; ending; ending = strchr(ending + 1, '/')) {
        if (is_packaged && !strchr(ending + 1, '/'))
            break;
        for (char *const *folder = search->source_path; folder && *folder; folder++)
            if (try_in(image, "", *folder, ending, found))
                return true;
    }
    return false;
}

/* The path as the compiler was given it. */
static const char *given_name(const CtSourceSearch *search)
{
    size_t length = strlen(search->compiled_in ?: "");
    bool is_within =
        length > 0 && g_str_has_prefix(search->path, search->compiled_in) && search->path[length] == '/';
    return is_within ? search->path + length + 1 : search->path;
}

/* A relative path starts from the top of the source tree, which is often above the binary. */
static bool try_above_binary(CtImage *image, const char *name, CtFoundSource *found)
{
    g_autofree char *folder = g_strdup(ct_image_path(image));
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (try_in(image, ct_image_root(image), folder, name, found))
            return true;
    }
    return false;
}

static void try_usual_places(CtImage *image, const CtSourceSearch *search, CtFoundSource *found)
{
    bool is_relative = !g_path_is_absolute(search->path);
    if (is_relative && try_above_binary(image, search->path, found))
        return;
    const char *name = given_name(search);
    if (!g_path_is_absolute(name) &&
        (try_above_binary(image, name, found) || try_in(image, "", ".", name, found)))
        found->is_guess = !is_relative || !g_str_has_prefix(name, "./");
}

char *ct_source_tidy_path(const char *path)
{
    return g_path_is_absolute(path) ? g_canonicalize_filename(path, NULL) : g_strdup(path);
}

CtFoundSource ct_source_find(CtImage *image, const CtSourceSearch *search)
{
    bool is_packaged = ct_file_is_packaged(ct_image_path(image));
    bool is_relative = !g_path_is_absolute(search->path);
    CtFoundSource found = {.fd = -1, .failure = ENOENT};
    found.path = ct_source_tidy_path(search->path);
    /* A package's relative paths start from a folder on the machine that built it. */
    if (is_relative && (try_source_path(image, search, is_packaged, &found) || is_packaged))
        return found;
    found.fd = ct_file_open_as(ct_image_user(image), is_relative ? "" : ct_image_root(image), search->path,
                               &found.status);
    found.failure = errno;
    if (found.fd < 0 && !try_source_path(image, search, is_packaged, &found) && !is_packaged &&
        found.failure == ENOENT)
        try_usual_places(image, search, &found);
    return found;
}
