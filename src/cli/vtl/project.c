#include "cli/vtl/project.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/suggest.h"

#define PROJECT "vtl-results"
#define DEFINITION "activity"
#define RESULT "result.ctk"
#define HOW_TO_START "Start with: vtl activity -c sampling -app ./program run"

/* The folder of the project, an activity or a result; or a file in it. */
static char *path_of(CtVtlId id, const char *file)
{
    g_autofree char *activity = g_strdup_printf(id.activity ? "a%u" : "", id.activity);
    g_autofree char *result = g_strdup_printf(id.result ? "r%u" : "", id.result);
    return g_build_filename(PROJECT, activity, result, file, NULL);
}

char *ct_vtl_id_text(CtVtlId id)
{
    return g_strdup_printf(id.result ? "a%u::r%u" : "a%u", id.activity, id.result);
}

char *ct_vtl_result_path(CtVtlId id)
{
    return path_of(id, RESULT);
}

/* The 2 of "r2"; 0 for anything else. */
static unsigned number_after(char letter, const char *text)
{
    guint64 number = 0;
    if (*text == letter && text[1] != '0')
        g_ascii_string_to_unsigned(text + 1, 10, 1, G_MAXINT, &number, NULL);
    return number;
}

static CtVtlId child_of(CtVtlId parent, unsigned number)
{
    return parent.activity ? (CtVtlId){parent.activity, number} : (CtVtlId){number};
}

/* 0 until its file has been written. */
static int64_t time_written(CtVtlId id)
{
    g_autofree char *path = path_of(id, id.result ? RESULT : DEFINITION);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec + 1
                                    : 0;
}

static int compare_ids(const void *a, const void *b)
{
    const CtVtlId *one = a, *other = b;
    return (int)one->activity - (int)other->activity ?: (int)one->result - (int)other->result;
}

static GArray *list_children(CtVtlId parent, bool written_only)
{
    GArray *ids = g_array_new(false, false, sizeof(CtVtlId));
    g_autofree char *path = path_of(parent, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        unsigned number = number_after(parent.activity ? 'r' : 'a', name);
        CtVtlId id = child_of(parent, number);
        if (number && (!written_only || time_written(id)))
            g_array_append_val(ids, id);
    }
    g_array_sort(ids, compare_ids);
    return ids;
}

GArray *ct_vtl_activities(void)
{
    return list_children((CtVtlId){0}, true);
}

GArray *ct_vtl_results(CtVtlId activity)
{
    return list_children((CtVtlId){activity.activity}, true);
}

static bool find_activity(const char *name, CtVtlId *id, GError **error)
{
    g_autoptr(GArray) ids = ct_vtl_activities();
    if (ids->len == 0)
        return ct_fail(error, CT_ERROR_INPUT, "there are no activities in this directory. " HOW_TO_START);
    g_autoptr(GPtrArray) names = ct_notes_new();
    for (guint i = ids->len; i-- > 0;) {
        *id = g_array_index(ids, CtVtlId, i);
        if (!name || number_after('a', name) == id->activity)
            return true;
        g_autoptr(CtVtlLine) definition = ct_vtl_definition(*id, NULL);
        if (definition && g_strcmp0(definition->name, name) == 0)
            return true;
        if (definition && definition->name)
            ct_notes_add(names, "%s", definition->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *suggestion = ct_suggest(name, (const char *const *)names->pdata);
    return ct_fail(error, CT_ERROR_INPUT,
                   "there is no activity '%s' in this directory.%s 'vtl show' lists them.", name, suggestion);
}

bool ct_vtl_find(const char *name, CtVtlId *id, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name ?: "", "::", 2);
    if (!find_activity(parts[0], id, error))
        return false;
    if (!parts[0] || !parts[1])
        return true;
    id->result = number_after('r', parts[1]);
    if (id->result && time_written(*id))
        return true;
    return ct_fail(error, CT_ERROR_INPUT, "%s has no result '%s'. 'vtl show' lists them.", parts[0],
                   parts[1]);
}

bool ct_vtl_find_result(const char *name, CtVtlId *id, GError **error)
{
    if (!ct_vtl_find(name, id, error))
        return false;
    if (id->result)
        return true;
    g_autoptr(GArray) activities =
        name ? g_array_append_val(g_array_new(false, false, sizeof *id), *id) : ct_vtl_activities();
    int64_t latest = 0;
    for (guint i = 0; i < activities->len; i++) {
        g_autoptr(GArray) results = ct_vtl_results(g_array_index(activities, CtVtlId, i));
        CtVtlId last = results->len ? g_array_index(results, CtVtlId, results->len - 1) : (CtVtlId){0};
        if (last.result && time_written(last) >= latest) {
            *id = last;
            latest = time_written(last);
        }
    }
    return latest > 0 || ct_fail(error, CT_ERROR_INPUT, "%s no result yet. 'vtl run a%u' makes one.",
                                 name ? "that activity has" : "there is", id->activity);
}

static bool claim_child(CtVtlId parent, CtVtlId *id, GError **error)
{
    g_autoptr(GArray) taken = list_children(parent, false);
    CtVtlId last = taken->len ? g_array_index(taken, CtVtlId, taken->len - 1) : (CtVtlId){0};
    for (unsigned number = (last.result ?: last.activity) + 1;; number++) {
        *id = child_of(parent, number);
        g_autofree char *path = path_of(*id, NULL);
        if (mkdir(path, ACCESSPERMS) == 0)
            return true;
        if (errno != EEXIST)
            return ct_fail_errno(error, "cannot make the folder %s", path);
    }
}

bool ct_vtl_add_activity(const CtVtlLine *definition, CtVtlId *id, GError **error)
{
    if (mkdir(PROJECT, ACCESSPERMS) != 0 && errno != EEXIST)
        return ct_fail_errno(error, "activities are kept in the working directory, but " PROJECT
                                    " cannot be made there");
    if (!claim_child((CtVtlId){0}, id, error))
        return false;
    g_autofree char *path = path_of(*id, DEFINITION);
    g_autofree char *text = ct_vtl_line_text(definition);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    return g_file_set_contents(path, line, -1, error);
}

CtVtlLine *ct_vtl_definition(CtVtlId id, GError **error)
{
    g_autofree char *path = path_of((CtVtlId){id.activity}, DEFINITION);
    g_autofree char *text = NULL;
    g_auto(GStrv) words = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_autoptr(CtVtlLine) line = g_shell_parse_argv(g_strchomp(text), NULL, &words, NULL)
                                    ? ct_vtl_line_parse((const char *const *)words, NULL)
                                    : NULL;
    if (line && line->verb == CT_VTL_ACTIVITY)
        return g_steal_pointer(&line);
    ct_fail(error, CT_ERROR_INPUT, "%s is damaged: it should hold a line of 'vtl activity'. Define it again.",
            path);
    return NULL;
}

bool ct_vtl_add_result(CtVtlId *id, GError **error)
{
    return claim_child((CtVtlId){id->activity}, id, error);
}

static bool remove_folder(CtVtlId id, GError **error)
{
    g_autofree char *path = path_of(id, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *file = path_of(id, name);
        /* A recorder that was killed leaves a journal or a temporary file, named after its result. */
        bool is_ours = id.result ? g_str_has_prefix(name, RESULT) : g_str_equal(name, DEFINITION);
        if (is_ours && unlink(file) != 0)
            return ct_fail_errno(error, "cannot remove %s", file);
    }
    return rmdir(path) == 0 || ct_fail_errno(error, "cannot remove %s", path);
}

bool ct_vtl_remove(CtVtlId id, GError **error)
{
    g_autoptr(GArray) results = id.result ? NULL : list_children(id, false);
    for (guint i = 0; results && i < results->len; i++)
        if (!remove_folder(g_array_index(results, CtVtlId, i), error))
            return false;
    return remove_folder(id, error);
}
