#include "support.h"

#include <stdio.h>
#include <string.h>

#include "base/cursor.h"
#include "cli/commands.h"

const char *fuzz_path(const char *name)
{
    static char *scratch;
    if (!scratch)
        scratch = g_dir_make_tmp("clocktick-fuzz-XXXXXX", NULL);
    g_assert(scratch);
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    return g_intern_string(path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv);

/* No input may reach the user's own event tables or caches, and GLib's warnings are faults. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    static const char *const homes[] = {"HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"};
    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++)
        g_setenv(homes[i], fuzz_path("home"), true);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return 0;
}

const char *fuzz_write(const char *name, const void *data, size_t size)
{
    const char *path = fuzz_path(name);
    bool written = g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_assert(written);
    return path;
}

CtCursor fuzz_take_piece(CtCursor *input, const char *separator)
{
    size_t left = ct_cursor_left(input);
    const uint8_t *start = input->data + input->offset;
    const uint8_t *end = memmem(start, left, separator, strlen(separator));
    size_t size = end ? (size_t)(end - start) : left;
    ct_cursor_bytes(input, end ? size + strlen(separator) : size);
    return ct_cursor(start, size);
}

bool fuzz_check(bool succeeded, GError **error)
{
    g_assert(succeeded ? !*error : *error && *(*error)->message);
    g_clear_error(error);
    return succeeded;
}

bool fuzz_command(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *line = g_strdup_vprintf(format, values);
    va_end(values);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    const CtCommand *command = ct_command_find(words[0], NULL);
    g_autoptr(CtArguments) arguments = ct_arguments_parse(command, (int)g_strv_length(words), words, NULL);
    g_assert(arguments);
    GError *error = NULL;
    command->run(arguments, &error);
    return fuzz_check(!error, &error);
}
