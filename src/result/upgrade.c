#include "result/upgrade.h"

#include "base/notes.h"

/* Version 1 kept the delay as the last of a run's literals. */
static const char delay_term[] = ",delay_ns=";

/* It said only in its notes, in these words, that something was not covered. */
static const char *partial_by_notes(const GPtrArray *notes)
{
    static const struct {
        const char *words;
        const char *reason;
    } signs[] = {
        {" not counted: ", "some of it ran natively, and was not counted"},
        {"not counted. Look for a stray pointer", "it overwrote some of its counts"},
        {" was still running when recording ended", "it was still running when recording ended"},
        {" is unfinished: perf was killed", "perf did not finish its file"},
        {". Only the records before that are here", "perf's file is damaged or cut off"},
        {"The recording lost ", "perf lost records"},
    };
    for (guint i = 0; i < notes->len; i++)
        for (size_t sign = 0; sign < G_N_ELEMENTS(signs); sign++)
            if (strstr(notes->pdata[i], signs[sign].words))
                return signs[sign].reason;
    return "";
}

void ct_upgrade_runs(GArray *rows, const GPtrArray *notes, GStringChunk *strings)
{
    const char *partial = partial_by_notes(notes);
    for (CtId id = 1; id < rows->len; id++) {
        CtRun *run = &g_array_index(rows, CtRun, id);
        run->written = run->started;
        run->partial = partial;
        const char *term = strstr(run->literals, delay_term);
        if (!term)
            continue;
        run->delay = g_ascii_strtoull(term + strlen(delay_term), NULL, 10);
        run->literals = g_string_chunk_insert_len(strings, run->literals, term - run->literals);
    }
}

/* Its events had no kinds, and those of exact counts were known by their names. */
void ct_upgrade_events(GArray *rows, GPtrArray *notes)
{
    for (CtId id = 1; id < rows->len; id++) {
        CtEvent *event = &g_array_index(rows, CtEvent, id);
        if (event->method == CT_METHOD_EXACT && g_str_equal(event->name, "instructions"))
            event->kind = CT_EVENT_BLOCKS;
        else if (g_str_equal(event->name, "[intervals]"))
            event->kind = CT_EVENT_INTERVALS;
        else if (g_str_equal(event->name, "[transitions]"))
            event->kind = CT_EVENT_TRANSITIONS;
        if (event->kind == CT_EVENT_BLOCKS)
            ct_notes_add_about(
                notes, (CtSubject){.events = "flops\nload-bytes\nstore-bytes\ncpu-clock"},
                "This result is from an earlier clocktick: its FLOPs and bytes count all lanes, "
                "masked-off ones too, and its times include the slowdown of exact counting.");
    }
}

/* Its notes had no subjects. These were their words, and they put the names of events in quotes. */
void ct_upgrade_note(const char *note)
{
    static const struct {
        const char *words;
        CtNoteTopic topic;
    } signs[] = {
        {"samples have no call stack", CT_TOPIC_STACKS},
        {"stacks are cut short", CT_TOPIC_STACKS},
        {"call stacks come from frame pointers", CT_TOPIC_STACKS},
        {"longer than --resolution", CT_TOPIC_TIMING},
        {"ever fewer timer samples", CT_TOPIC_SAMPLES},
        {"time in the kernel is missing", CT_TOPIC_KERNEL_SAMPLES},
        {"calibrated sample-after values", CT_TOPIC_SETTINGS},
    };
    CtNoteTopic topic = CT_TOPIC_ANY;
    for (size_t sign = 0; sign < G_N_ELEMENTS(signs); sign++)
        if (strstr(note, signs[sign].words))
            topic = signs[sign].topic;
    g_autoptr(GString) events = g_string_new(NULL);
    for (const char *open = strchr(note, '\''), *close; open && (close = strchr(open + 1, '\''));
         open = close)
        if (!memchr(open, ' ', close - open))
            g_string_append_printf(events, "%s%.*s", events->len ? "\n" : "", (int)(close - open - 1),
                                   open + 1);
    ct_note_set_subject(note, (CtSubject){topic, events->str});
}
