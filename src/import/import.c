#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/step.h"
#include "import/input.h"
#include "symbols/files.h"

#define SQLITE_MAGIC "SQLite format 3"

enum {
    COPY_STEP = 1 << 16,
    STREAM_LIMIT_GIB = 16,
};

static bool is_standard_input(const char *path)
{
    return g_str_equal(path, "-");
}

bool ct_import_is_stream(const char *path)
{
    struct stat status;
    return is_standard_input(path) || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool copy_stream(const CtInput *input, FILE *from, FILE *to, GError **error)
{
    g_autofree char *buffer = g_malloc(COPY_STEP);
    uint64_t total = 0;
    for (size_t size; !ferror(to) && (size = fread(buffer, 1, COPY_STEP, from)) > 0;) {
        if ((total += size) > (uint64_t)STREAM_LIMIT_GIB << 30)
            return ct_fail(error, CT_ERROR_INPUT,
                           "%s gives more than %d GiB, the limit for a pipe. Save it to a file first.",
                           input->name, STREAM_LIMIT_GIB);
        fwrite(buffer, 1, size, to);
    }
    return (fflush(to) == 0 && !ferror(to) && !ferror(from)) ||
           ct_fail_errno(error, "cannot copy %s to %s (TMPDIR chooses the place)", input->name,
                         g_get_tmp_dir());
}

static bool add_part(CtInput *input, int fd, GError **error)
{
    struct stat status;
    GBytes *bytes = NULL;
    if (fstat(fd, &status) == 0)
        bytes = status.st_size > 0 ? ct_file_map(fd, status.st_size) : g_bytes_new(NULL, 0);
    if (!bytes)
        return ct_fail_errno(error, "cannot read %s", input->name);
    input->written = MAX(input->written, ct_file_time(&status));
    g_ptr_array_add(input->parts, bytes);
    return true;
}

/* A recording is read more than once, so a pipe is first copied to a nameless file. */
static bool load_stream(CtInput *input, const char *path, GError **error)
{
    g_autofree char *name = NULL;
    int fd = g_file_open_tmp("clocktick-XXXXXX", &name, error);
    if (fd < 0)
        return false;
    unlink(name);
    FILE *copy = fdopen(fd, "w");
    FILE *from = is_standard_input(path) ? stdin : fopen(path, "re");
    bool loaded = from ? copy_stream(input, from, copy, error) && add_part(input, fd, error)
                       : ct_fail_errno(error, "cannot open %s", path);
    if (from && from != stdin)
        fclose(from);
    fclose(copy);
    return loaded;
}

static bool load_file(CtInput *input, const char *path, GError **error)
{
    struct stat status;
    int fd = ct_file_open("", path, &status);
    if (fd < 0)
        return ct_fail(error, CT_ERROR_INPUT, "cannot open %s: %s.%s", path,
                       errno == ENOTSUP ? "it is a device or a socket" : g_strerror(errno),
                       errno == EACCES ? " perf makes its files private to whoever recorded them." : "");
    bool loaded = add_part(input, fd, error);
    close(fd);
    return loaded;
}

static bool is_perf_folder(const char *path)
{
    g_autofree char *first = g_build_filename(path, "data", NULL);
    return g_file_test(first, G_FILE_TEST_IS_REGULAR);
}

static bool load_folder(CtInput *input, const char *folder, GError **error)
{
    for (int part = -1;; part++) {
        g_autofree char *path =
            part < 0 ? g_build_filename(folder, "data", NULL) : g_strdup_printf("%s/data.%d", folder, part);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
        if (!load_file(input, path, error))
            return false;
    }
}

static bool is_result(const char *path)
{
    struct stat status;
    int fd = ct_file_open("", path, &status);
    if (fd < 0)
        return false;
    char magic[sizeof SQLITE_MAGIC];
    bool matches =
        read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, SQLITE_MAGIC, sizeof magic) == 0;
    close(fd);
    return matches;
}

static bool load(CtInput *input, const char *path, GError **error)
{
    if (ct_import_is_stream(path))
        return load_stream(input, path, error);
    return is_perf_folder(path) ? load_folder(input, path, error) : load_file(input, path, error);
}

bool ct_import(const CtImport *import, CtWriter *writer, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("importing");
    const char *path = import->path;
    if (import->symfs && !g_file_test(import->symfs, G_FILE_TEST_IS_DIR))
        return ct_fail(error, CT_ERROR_USAGE,
                       "--symfs takes a folder that holds the recorded machine's binaries, and '%s' is none.",
                       import->symfs);
    if (is_result(path))
        return ct_fail(error, CT_ERROR_INPUT, "%s is a result already: 'clocktick report' reads it.", path);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    CtInput input = {import, is_standard_input(path) ? "standard input" : path, .parts = parts};
    if (!load(&input, path, error))
        return false;
    if (g_bytes_get_size(parts->pdata[0]) == 0)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is empty. perf stat writes to standard error: save that with -o FILE or 2> FILE.",
                       input.name);
    return ct_perf_data_recognise(parts->pdata[0]) ? ct_perf_data_import(&input, writer, error)
                                                   : ct_stat_output_import(&input, writer, error);
}

static bool may_be_perfs(const char *path)
{
    struct stat status;
    if (is_standard_input(path) || is_perf_folder(path))
        return true;
    if (stat(path, &status) != 0 || g_str_has_suffix(path, ".ctk"))
        return false;
    return S_ISFIFO(status.st_mode) || (S_ISREG(status.st_mode) && !is_result(path));
}

CtResult *ct_import_open(const CtImport *import, GError **error)
{
    if (!may_be_perfs(import->path))
        return ct_result_open(import->path, error);
    g_autofree char *folder = g_dir_make_tmp("clocktick-XXXXXX", error);
    if (!folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, "import.ctk", NULL);
    CtWriter *writer = ct_writer_new(path, error);
    bool written = writer && ct_import(import, writer, error) && ct_writer_publish(writer, error);
    g_clear_pointer(&writer, ct_writer_free);
    CtResult *result = written ? ct_result_open(path, error) : NULL;
    unlink(path);
    rmdir(folder);
    if (result)
        ct_result_set_path(result, import->path);
    return result;
}
