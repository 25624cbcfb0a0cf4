/* A file has three lines: the machine, the CPUs, and the ceilings as literals. */
#include "collect/ceilings/saved.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "collect/os/cpus.h"

enum {
    LONGEST_FILE = 64 * 1024,
    NAME_LENGTH = 16,
};

static char *describe(const CtRun *machine)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s,%s,%s", machine->host, machine->cpu_id, machine->cpu_name);
    g_auto(GStrv) literals = g_strsplit(machine->literals, ",", -1);
    for (char **literal = literals; *literal; literal++)
        if (g_str_has_prefix(*literal, "num_"))
            g_string_append_printf(text, ",%s", *literal);
    return g_strdelimit(g_string_free(text, false), "\n", ' ');
}

bool ct_is_same_machine(const CtRun *one, const CtRun *other)
{
    g_autofree char *first = describe(one), *second = describe(other);
    return g_str_equal(first, second);
}

static char *path_of(const char *description)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, description, -1);
    name[NAME_LENGTH] = '\0';
    return g_build_filename(g_get_user_cache_dir(), "clocktick", "ceilings", name, NULL);
}

static CtCeilings read_file(const CtRun *machine, const GArray *cpus)
{
    g_autofree char *description = describe(machine);
    g_autofree char *path = path_of(description);
    g_autofree char *text = g_malloc0(LONGEST_FILE + 1);
    ct_file_start(path, text, LONGEST_FILE);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (g_strv_length(lines) != 4 || !g_str_equal(lines[0], description))
        return (CtCeilings){0};
    g_autoptr(GArray) measured = ct_parse_ranges(lines[1]);
    for (guint i = 0; cpus && i < cpus->len; i++)
        if (!measured || !ct_cpus_contain(measured, g_array_index(cpus, int, i)))
            return (CtCeilings){0};
    return ct_ceilings_from_literals(lines[2]);
}

CtCeilings ct_ceilings_load(const CtRun *machine, const GArray *cpus)
{
    const char *given = g_getenv("CLOCKTICK_CEILINGS");
    return given ? ct_ceilings_from_literals(given) : read_file(machine, cpus);
}

bool ct_ceilings_save(const CtRun *machine, const GArray *cpus, const CtCeilings *ceilings, GError **error)
{
    if (read_file(machine, NULL).threads > ceilings->threads)
        return true;
    g_autofree char *description = describe(machine);
    g_autofree char *path = path_of(description);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *listed = ct_cpus_text(cpus);
    g_autofree char *literals = ct_ceilings_to_literals(ceilings);
    g_autofree char *text = g_strdup_printf("%s\n%s\n%s\n", description, listed, literals);
    if (g_mkdir_with_parents(folder, S_IRWXU) != 0)
        return ct_fail_errno(error, "cannot make the folder %s", folder);
    return g_file_set_contents(path, text, -1, error);
}
