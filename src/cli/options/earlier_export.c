#include "cli/options/earlier_export.h"

#include <glib.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/file.h"

enum {
    START_SIZE = 1024,
};

static bool start_matches(const char *path, const char *pattern)
{
    char start[START_SIZE] = {0};
    ct_file_start(path, start, sizeof start - 1);
    return g_pattern_match_simple(pattern, start);
}

bool ct_is_exported_page(const char *path)
{
    return start_matches(path, "<!doctype html>\n*; script-src 'sha256-*\n<title>clocktick</title>\n*");
}

bool ct_is_exported_perfetto(const char *path)
{
    return start_matches(path,
                         "{\"traceEvents\":[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"tid\":0,"
                         "\"args\":{\"name\":\"counters\"}}\n*");
}

bool ct_is_exported_callgrind(const char *path)
{
    return start_matches(path, "# callgrind format\nversion: 1\ncreator: clocktick\n*");
}

/* Ours starts with the empty string of the string table, and then a second string. */
bool ct_is_exported_pprof(const char *path)
{
    static const char expected[] = {0x32, 0, 0x32};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return false;
    char start[sizeof expected];
    bool matches = gzread(file, start, sizeof start) == sizeof start && !gzdirect(file) &&
                   memcmp(start, expected, sizeof start) == 0;
    gzclose(file);
    return matches;
}

/* An export is private whatever the umask, which tells it from other files only if those are not. */
static bool is_unusually_private(const char *path)
{
    const mode_t others_read = S_IRGRP | S_IROTH;
    mode_t mask = umask(ACCESSPERMS);
    umask(mask);
    struct stat status;
    return (mask & others_read) != others_read && stat(path, &status) == 0 &&
           (status.st_mode & ACCESSPERMS) == (S_IRUSR | S_IWUSR);
}

/* The format has no room for a mark, and a table of "name 12" lines is valid in it. So something besides
 * the syntax must speak for the file: its name, its mode or a path of several frames. */
bool ct_is_exported_folded(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file)
        return false;
    g_autoptr(GRegex) syntax =
        g_regex_new("^[^\\s#!][^\\x00-\\x1f]*(?<![ ,;:]| =) [1-9][0-9]*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) call = g_regex_new("[[:alpha:]]\\S*;[[:alpha:]_[]", G_REGEX_RAW, 0, NULL);
    bool is_likely = g_str_has_suffix(path, ".folded") || is_unusually_private(path);
    const char *line = g_mapped_file_get_contents(file);
    for (size_t left = g_mapped_file_get_length(file); left > 0;) {
        const char *end = memchr(line, '\n', left);
        if (!end || !g_regex_match_full(syntax, line, end - line, 0, 0, NULL, NULL))
            return false;
        is_likely = is_likely || g_regex_match_full(call, line, end - line, 0, 0, NULL, NULL);
        left -= end + 1 - line;
        line = end + 1;
    }
    return is_likely;
}
