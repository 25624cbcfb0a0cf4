/* A .deb is an archive that holds an archive that holds the kernel's tarball. Each is read as a stream from
 * the one round it, so nothing is ever written to disk. */
#include "events/kernel_tables/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/lazy.h"
#include "base/step.h"
#include "base/text.h"

#define FUNCTIONS(each)                                                                                      \
    each(archive_read_new) each(archive_read_free) each(archive_read_support_filter_gzip)                    \
        each(archive_read_support_filter_bzip2) each(archive_read_support_filter_xz)                         \
            each(archive_read_support_filter_zstd) each(archive_read_support_format_tar)                     \
                each(archive_read_support_format_ar) each(archive_read_support_format_zip)                   \
                    each(archive_read_open_filename) each(archive_read_open) each(archive_read_next_header)  \
                        each(archive_read_data) each(archive_error_string) each(archive_entry_pathname)      \
                            each(archive_entry_filetype) each(archive_entry_size) each(archive_filter_bytes)

enum {
    BLOCK_SIZE = 1 << 16,
    DEEPEST_ARCHIVE = 2,
    DEEPEST_FOLDER = 4, /* arm64/VENDOR/CHIP/sys */
    LARGEST_FILE = 32 << 20,
    LARGEST_TOTAL = 512 << 20,
    LARGEST_ARCHIVE_GIB = 16, /* the kernel's source has under 2 */
    HEADER_SIZE = 1 << 12,    /* charged for each member, so that empty ones are limited too */
};

static struct {
    FUNCTIONS(CT_LAZY_MEMBER)
} api;

typedef struct {
    const char *path;
    GTree *files;
    size_t total;
    double unpacked; /* the stated sizes of all members so far, which must be expanded even to skip them */
    GError **error;
    CtStep step;
    struct archive *package; /* the outermost */
    off_t package_size;
} Unpacking;

static bool is_table(const char *relative)
{
    return (g_str_has_prefix(relative, "x86/") || g_str_has_prefix(relative, "arm64/")) &&
           (g_str_has_suffix(relative, ".json") || g_str_has_suffix(relative, "/mapfile.csv"));
}

static void text_free(void *text)
{
    g_string_free(text, TRUE);
}

static GString *add_file(Unpacking *unpacking, const char *relative)
{
    GString *text = g_string_new(NULL);
    g_tree_insert(unpacking->files, g_strdup(relative), text);
    return text;
}

static bool append(Unpacking *unpacking, const char *relative, GString *text, const char *block, size_t size)
{
    unpacking->total += size;
    g_string_append_len(text, block, size);
    return (text->len <= LARGEST_FILE && unpacking->total <= LARGEST_TOTAL) ||
           ct_fail(unpacking->error, CT_ERROR_INPUT,
                   "%s in %s is too large: an event table may have 32 MiB, and all of them 512 MiB.",
                   relative, unpacking->path);
}

static bool read_file(Unpacking *unpacking, const char *path, const char *relative)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return ct_fail_errno(unpacking->error, "cannot read %s", path);
    GString *text = add_file(unpacking, relative);
    char block[BLOCK_SIZE];
    bool ok = true;
    for (size_t size; ok && (size = fread(block, 1, sizeof block, file)) > 0;)
        ok = append(unpacking, relative, text, block, size);
    ok = ok && (!ferror(file) || ct_fail_errno(unpacking->error, "cannot read %s", path));
    fclose(file);
    return ok;
}

static bool read_folder(Unpacking *unpacking, const char *root, const char *relative, int depth)
{
    g_autofree char *path = g_build_filename(root, relative, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return !is_table(relative) || read_file(unpacking, path, relative);
    if (depth > DEEPEST_FOLDER || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autoptr(GDir) folder = g_dir_open(path, 0, unpacking->error);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(relative, name, NULL);
        if (!read_folder(unpacking, root, inner, depth + 1))
            return false;
    }
    return folder != NULL;
}

/* The user may name the tree or any folder on the way down to the tables. */
static bool read_tree(Unpacking *unpacking)
{
    static const char *const ways[] = {"tools/perf/pmu-events/arch", "perf/pmu-events/arch",
                                       "pmu-events/arch", "arch", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(ways) && g_tree_nnodes(unpacking->files) == 0; i++) {
        g_autofree char *root = g_build_filename(unpacking->path, ways[i], NULL);
        if (!read_folder(unpacking, root, "x86", 1) || !read_folder(unpacking, root, "arm64", 1))
            return false;
    }
    return true;
}

/* Not every filter, because libarchive runs other programs for some. */
static struct archive *archive_new(void)
{
    struct archive *archive = api.archive_read_new();
    api.archive_read_support_filter_gzip(archive);
    api.archive_read_support_filter_bzip2(archive);
    api.archive_read_support_filter_xz(archive);
    api.archive_read_support_filter_zstd(archive);
    api.archive_read_support_format_tar(archive);
    api.archive_read_support_format_ar(archive);
    api.archive_read_support_format_zip(archive);
    return archive;
}

static bool fail_archive(const Unpacking *unpacking, struct archive *archive)
{
    return ct_fail(
        unpacking->error, CT_ERROR_INPUT,
        "cannot unpack %s: %s. It must be a whole kernel tarball, source tree or linux-source .deb.",
        unpacking->path, api.archive_error_string(archive) ?: "it is cut short or damaged");
}

static bool read_member(Unpacking *unpacking, struct archive *archive, const char *relative)
{
    GString *text = add_file(unpacking, relative);
    char block[BLOCK_SIZE];
    la_ssize_t size;
    while ((size = api.archive_read_data(archive, block, sizeof block)) > 0)
        if (!append(unpacking, relative, text, block, size))
            return false;
    return size == 0 || fail_archive(unpacking, archive);
}

typedef struct {
    struct archive *outer;
    char block[BLOCK_SIZE];
} Nesting;

static la_ssize_t read_from_outer(struct archive *inner G_GNUC_UNUSED, void *data, const void **block)
{
    Nesting *nesting = data;
    *block = nesting->block;
    return api.archive_read_data(nesting->outer, nesting->block, sizeof nesting->block);
}

static bool read_archive(Unpacking *unpacking, struct archive *archive, int depth);

static bool read_nested(Unpacking *unpacking, struct archive *outer, int depth)
{
    Nesting nesting = {outer};
    struct archive *inner = archive_new();
    bool ok = api.archive_read_open(inner, &nesting, NULL, read_from_outer, NULL) == ARCHIVE_OK
                  ? read_archive(unpacking, inner, depth + 1)
                  : fail_archive(unpacking, inner);
    api.archive_read_free(inner);
    return ok;
}

static bool read_archive(Unpacking *unpacking, struct archive *archive, int depth)
{
    static const char marker[] = "pmu-events/arch/";
    struct archive_entry *member;
    int status;
    while ((status = api.archive_read_next_header(archive, &member)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        ct_step_advance(&unpacking->step, api.archive_filter_bytes(unpacking->package, -1),
                        unpacking->package_size);
        unpacking->unpacked += HEADER_SIZE + (double)MAX(api.archive_entry_size(member), 0);
        if (unpacking->unpacked > LARGEST_ARCHIVE_GIB * 0x1p30)
            return ct_fail(unpacking->error, CT_ERROR_INPUT,
                           "%s unpacks to more than %d GiB, which is the limit. Unpack tools/perf/pmu-events "
                           "from it, and give that folder.",
                           unpacking->path, LARGEST_ARCHIVE_GIB);
        const char *path = api.archive_entry_pathname(member);
        if (!path || api.archive_entry_filetype(member) != AE_IFREG)
            continue;
        const char *inside = strstr(path, marker);
        bool holds_source =
            ct_text_matches("data.tar*", path) || ct_text_matches("*usr/src/linux-source*.tar*", path);
        if (inside && is_table(inside + strlen(marker)) &&
            !read_member(unpacking, archive, inside + strlen(marker)))
            return false;
        if (holds_source && depth < DEEPEST_ARCHIVE && !read_nested(unpacking, archive, depth))
            return false;
    }
    return status == ARCHIVE_EOF || fail_archive(unpacking, archive);
}

static bool read_package(Unpacking *unpacking)
{
    static const CtLazySymbol symbols[] = {FUNCTIONS(CT_LAZY_SYMBOL){0}};
    struct stat status;
    if (access(unpacking->path, R_OK) != 0 || stat(unpacking->path, &status) != 0)
        return ct_fail_errno(unpacking->error, "cannot read %s", unpacking->path);
    if (!ct_lazy_load("libarchive.so.13", "libarchive13", symbols, unpacking->error))
        return false;
    struct archive *archive = unpacking->package = archive_new();
    unpacking->package_size = status.st_size;
    g_auto(CtStep) step = unpacking->step = ct_step_begin("unpacking");
    bool ok = api.archive_read_open_filename(archive, unpacking->path, BLOCK_SIZE) == ARCHIVE_OK
                  ? read_archive(unpacking, archive, 0)
                  : fail_archive(unpacking, archive);
    api.archive_read_free(archive);
    return ok;
}

static int compare_paths(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

GTree *ct_unpack_tables(const char *path, GError **error)
{
    g_autoptr(GTree) files = g_tree_new_full(compare_paths, NULL, g_free, text_free);
    Unpacking unpacking = {path, files, .error = error};
    if (!(g_file_test(path, G_FILE_TEST_IS_DIR) ? read_tree(&unpacking) : read_package(&unpacking)))
        return NULL;
    if (g_tree_nnodes(files) > 0)
        return g_steal_pointer(&files);
    ct_fail(error, CT_ERROR_INPUT,
            "%s holds no event tables. They are in tools/perf/pmu-events of the Linux kernel's source, so "
            "give its "
            "tarball, its tree or a linux-source .deb; a kernel's image or headers do not have them.",
            path);
    return NULL;
}
