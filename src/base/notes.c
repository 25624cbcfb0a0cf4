#include "base/notes.h"

/* A subject is attached to its note's address, so that a note is a plain string to all who only read it. */
#define TOPIC "note-topic"
#define EVENTS "note-events"

static void free_note(void *note)
{
    if (note)
        g_dataset_destroy(note);
    g_free(note);
}

GPtrArray *ct_notes_new(void)
{
    return g_ptr_array_new_with_free_func(free_note);
}

CtSubject ct_note_subject(const char *note)
{
    return (CtSubject){GPOINTER_TO_UINT(g_dataset_get_data(note, TOPIC)), g_dataset_get_data(note, EVENTS)};
}

void ct_note_set_subject(const char *note, CtSubject subject)
{
    if (subject.topic != CT_TOPIC_ANY)
        g_dataset_set_data(note, TOPIC, GUINT_TO_POINTER(subject.topic));
    if (subject.events && *subject.events)
        g_dataset_set_data_full(note, EVENTS, g_strdup(subject.events), g_free);
}

G_GNUC_PRINTF(3, 0)
static void add(GPtrArray *notes, CtSubject subject, const char *format, va_list arguments)
{
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    if (g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        return;
    ct_note_set_subject(note, subject);
    g_ptr_array_add(notes, g_steal_pointer(&note));
}

void ct_notes_add(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notes, (CtSubject){0}, format, arguments);
    va_end(arguments);
}

void ct_notes_add_about(GPtrArray *notes, CtSubject subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notes, subject, format, arguments);
    va_end(arguments);
}

char *ct_notes_events(const GPtrArray *notes)
{
    GString *all = g_string_new(NULL);
    for (guint i = 0; i < notes->len; i++) {
        const char *events = ct_note_subject(notes->pdata[i]).events;
        if (events)
            g_string_append_printf(all, "%s%s", all->len ? "\n" : "", events);
    }
    return g_string_free(all, FALSE);
}

void ct_notes_extend(GPtrArray *notes, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++) {
        const char *note = more->pdata[i];
        ct_notes_add_about(notes, ct_note_subject(note), "%s", note);
    }
}
