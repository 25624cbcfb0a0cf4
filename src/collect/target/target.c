#include "collect/target/target.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "collect/os/cpus.h"
#include "collect/os/process.h"

void ct_target_clear(CtTarget *target)
{
    g_clear_pointer(&target->ids, g_array_unref);
}

static bool check_cpus(const GArray *wanted, GPtrArray *notes, GError **error)
{
    g_autoptr(GArray) online = ct_cpus_online();
    g_autoptr(GArray) absent = g_array_new(false, false, sizeof(int));
    for (guint i = 0; i < wanted->len; i++)
        if (!ct_cpus_contain(online, g_array_index(wanted, int, i)))
            g_array_append_val(absent, g_array_index(wanted, int, i));
    g_autofree char *absent_text = ct_cpus_text(absent);
    g_autofree char *online_text = ct_cpus_text(online);
    if (absent->len == wanted->len)
        return ct_fail(error, CT_ERROR_USAGE, "CPU %s is offline or does not exist. The online CPUs are %s.",
                       absent_text, online_text);
    if (absent->len > 0)
        ct_notes_add(notes, "CPU %s is offline or does not exist, and is left out.", absent_text);
    return true;
}

static bool check_task(pid_t id, bool is_process, GError **error)
{
    const char *noun = is_process ? "process" : "thread";
    CtProcess task;
    if (!ct_process_find(id, &task))
        return ct_fail(error, CT_ERROR_INPUT, "there is no such %s as %d. '%s' lists those that are running.",
                       noun, id, is_process ? "ps -e" : "ps -eL");
    if (!(is_process ? ct_process_is_running(&task) : ct_process_thread_is_running(&task)))
        return ct_fail(error, CT_ERROR_INPUT, "%s %d has already exited.", noun, id);
    int owner = ct_process_status(id, "Tgid");
    if (is_process && owner > 0 && owner != id)
        return ct_fail(error, CT_ERROR_USAGE,
                       "%d is a thread of process %d. Use -t %d for that thread, or -p %d for them all.", id,
                       owner, id, owner);
    return true;
}

bool ct_target_check(const CtTarget *target, GPtrArray *notes, GError **error)
{
    if (!target->ids)
        return true;
    if (target->kind == CT_TARGET_CPUS)
        return check_cpus(target->ids, notes, error);
    for (guint i = 0; i < target->ids->len; i++)
        if (!check_task(g_array_index(target->ids, int, i), target->kind == CT_TARGET_PROCESSES, error))
            return false;
    return true;
}

static void describe_command(GString *text, char *const *command)
{
    for (char *const *word = command; *word; word++) {
        g_autofree char *quoted = ct_text_shell_word(*word);
        g_string_append_printf(text, "%s%s", word == command ? "" : " ", quoted);
    }
}

static void describe_tasks(GString *text, const char *noun, const GArray *ids)
{
    for (guint i = 0; i < ids->len; i++) {
        CtProcess task = {.id = g_array_index(ids, int, i)};
        g_string_append_printf(text, "%s%s %d", i > 0 ? ", " : "", noun, task.id);
        if (ct_process_find(task.id, &task))
            g_string_append_printf(text, " (%s)", task.name);
    }
}

char *ct_target_describe(const CtTarget *target)
{
    GString *text = g_string_new(NULL);
    if (target->kind == CT_TARGET_COMMAND) {
        describe_command(text, target->command);
    } else if (target->kind != CT_TARGET_CPUS) {
        describe_tasks(text, target->kind == CT_TARGET_PROCESSES ? "process" : "thread", target->ids);
    } else if (target->ids) {
        g_autofree char *cpus = ct_cpus_text(target->ids);
        g_string_printf(text, "CPU%s %s", target->ids->len > 1 ? "s" : "", cpus);
    } else {
        g_string_assign(text, "all CPUs");
    }
    if (target->kind != CT_TARGET_COMMAND && target->command) {
        g_string_append(text, " during ");
        describe_command(text, target->command);
    }
    return g_string_free(text, false);
}

bool ct_target_includes_cpu(const CtTarget *target, int cpu)
{
    return target->kind != CT_TARGET_CPUS || !target->ids || ct_cpus_contain(target->ids, cpu);
}

GArray *ct_target_threads(const CtTarget *target)
{
    if (target->kind == CT_TARGET_THREADS)
        return g_array_ref(target->ids);
    GArray *all = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < target->ids->len; i++) {
        g_autoptr(GArray) threads = ct_process_threads(g_array_index(target->ids, int, i));
        g_array_append_vals(all, threads->data, threads->len);
    }
    return all;
}

GArray *ct_target_processes(const CtTarget *target)
{
    if (target->kind == CT_TARGET_CPUS)
        return ct_process_list();
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; target->ids && i < target->ids->len; i++) {
        pid_t pid = ct_process_status(g_array_index(target->ids, int, i), "Tgid");
        if (pid > 0 && g_hash_table_add(seen, GINT_TO_POINTER(pid)))
            g_array_append_val(pids, pid);
    }
    return pids;
}

bool ct_target_note_protected(const CtTarget *target, GPtrArray *notes)
{
    g_autofree char *path =
        target->kind == CT_TARGET_COMMAND ? g_find_program_in_path(target->command[0]) : NULL;
    struct stat file;
    if (!path || stat(path, &file) != 0)
        return false;
    bool changes_user = (file.st_mode & S_ISUID) && file.st_uid != getuid();
    bool changes_group = (file.st_mode & S_ISGID) && file.st_gid != getgid();
    bool is_protected = changes_user || changes_group || access(path, R_OK) != 0;
    if (is_protected)
        ct_notes_add(notes,
                     "%s is setuid, setgid or unreadable, and the kernel does not let such a program be "
                     "measured. Use a plain copy of it, or measure the whole machine with -a.",
                     path);
    return is_protected;
}

void ct_target_note_new_cpus(const GArray *before, const CtTarget *target, GPtrArray *notes)
{
    g_autoptr(GArray) now = ct_cpus_usable();
    for (guint i = now->len; i-- > 0;) {
        int cpu = g_array_index(now, int, i);
        if (ct_cpus_contain(before, cpu) || !ct_target_includes_cpu(target, cpu))
            g_array_remove_index(now, i);
    }
    g_autofree char *text = ct_cpus_text(now);
    if (now->len > 0)
        ct_notes_add(notes, "CPU %s came online during the run, and what ran there is missing.", text);
}
