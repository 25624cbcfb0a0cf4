#include "collect/ptrace/maps.h"

#include "base/clock.h"
#include "base/proc.h"
#include "collect/perf/perf.h"
#include "ingest/tasks.h"
#include "markers/marker_file.h"

enum {
    INTERVAL_PER_COST = 200,
};

typedef struct {
    uint64_t start, end;
} Range;

typedef struct {
    CtTaskLayout layout;
    GHashTable *lines; /* the executable mappings, as /proc shows them, each with its Range */
    uint64_t due;
    int64_t rechecked_size;
} Program;

struct CtMaps {
    void (*emit)(const CtRecord *record, void *data);
    void *data;
    GHashTable *programs; /* by pid */
};

static void free_program(void *data)
{
    Program *program = data;
    g_clear_pointer(&program->lines, g_hash_table_unref);
    g_free(program);
}

CtMaps *ct_maps_new(void (*emit)(const CtRecord *record, void *data), void *data)
{
    CtMaps *maps = g_new(CtMaps, 1);
    *maps = (CtMaps){emit, data, g_hash_table_new_full(NULL, NULL, NULL, free_program)};
    return maps;
}

void ct_maps_free(CtMaps *maps)
{
    g_hash_table_unref(maps->programs);
    g_free(maps);
}

static Program *find_program(const CtMaps *maps, pid_t pid)
{
    return g_hash_table_lookup(maps->programs, GINT_TO_POINTER(pid));
}

/* Through a thread, because the process's own list is empty once its first thread has ended. */
static void read_mappings(const CtMaps *maps, Program *program, pid_t pid, pid_t tid)
{
    uint64_t start = ct_perf_now();
    g_autofree char *text = ct_proc_read("%d/task/%d/maps", pid, tid);
    g_autoptr(GHashTable) before = program->lines;
    program->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        CtRecord record = {.kind = CT_RECORD_MAP, .pid = pid, .tid = tid, .mapping.pid = pid};
        if (!ct_parse_maps_line(line, &record.mapping))
            continue;
        Range range = {record.mapping.start, record.mapping.start + record.mapping.size};
        g_hash_table_insert(program->lines, g_strdup(line), g_memdup2(&range, sizeof range));
        if (!before || !g_hash_table_contains(before, line))
            maps->emit(&record, maps->data);
    }
    uint64_t now = ct_perf_now();
    program->due = now + MIN((now - start) * INTERVAL_PER_COST, CT_NS_PER_SECOND);
}

static gboolean holds(void *line G_GNUC_UNUSED, void *range, void *address)
{
    return ((Range *)range)->start <= *(uint64_t *)address && *(uint64_t *)address < ((Range *)range)->end;
}

static bool has_markers(pid_t pid, pid_t tid)
{
    g_autofree char *text = ct_proc_read("%d/task/%d/maps", pid, tid);
    return !text || strstr(text, CT_MARKER_FILE_PATH);
}

bool ct_maps_cover(CtMaps *maps, pid_t pid, pid_t tid, const CtTaskStat *stat, uint64_t address,
                   uint64_t time)
{
    Program *program = find_program(maps, pid);
    bool is_new = !program || memcmp(&program->layout, &stat->layout, sizeof stat->layout) != 0;
    if (is_new) {
        program = g_new(Program, 1);
        *program = (Program){.layout = stat->layout};
        g_hash_table_insert(maps->programs, GINT_TO_POINTER(pid), program);
        CtTaskStat first = *stat;
        ct_task_stat(pid, pid, &first);
        time = time && !has_markers(pid, tid) ? time : 0;
        maps->emit(
            &(CtRecord){.kind = CT_RECORD_EXEC, .time = time, .pid = pid, .tid = pid, .name = first.name},
            maps->data);
    }
    if (is_new || !g_hash_table_find(program->lines, holds, &address))
        read_mappings(maps, program, pid, tid);
    return is_new;
}

void ct_maps_refresh(CtMaps *maps, pid_t pid, pid_t tid)
{
    Program *program = find_program(maps, pid);
    CtTaskStat stat;
    /* The thread is running again, and may be in another program by now. */
    if (ct_perf_now() >= program->due && ct_task_stat(pid, tid, &stat) &&
        memcmp(&program->layout, &stat.layout, sizeof stat.layout) == 0)
        read_mappings(maps, program, pid, tid);
}

bool ct_maps_recheck(CtMaps *maps, pid_t pid, pid_t tid)
{
    Program *program = find_program(maps, pid);
    CtTaskStat stat;
    if (!program || !ct_task_stat(pid, tid, &stat) || stat.virtual_size == program->rechecked_size ||
        memcmp(&program->layout, &stat.layout, sizeof stat.layout) != 0)
        return false;
    program->rechecked_size = stat.virtual_size;
    read_mappings(maps, program, pid, tid);
    return true;
}

bool ct_maps_forget(CtMaps *maps, pid_t pid)
{
    return g_hash_table_remove(maps->programs, GINT_TO_POINTER(pid));
}
