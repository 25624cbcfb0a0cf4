/* Warnings for the user, gathered in a GPtrArray of strings that the array owns. */
#pragma once

#include <glib.h>

GPtrArray *ct_notes_new(void);

/* Adds a note, unless the same text is already there. */
void ct_notes_add(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Stored by value: append only. */
typedef enum {
    CT_TOPIC_ANY,
    CT_TOPIC_STACKS,
    CT_TOPIC_TIMING, /* phases and timelines */
    CT_TOPIC_SAMPLES,
    CT_TOPIC_KERNEL_SAMPLES,
    CT_TOPIC_SETTINGS, /* which a table's header shows anyway */
    CT_TOPIC_COUNT,
} CtNoteTopic;

/* What a note bears on. A view that shows nothing of that leaves the note out. */
typedef struct {
    CtNoteTopic topic;
    const char *events; /* their names, one to a line; NULL if it is not about some events alone */
} CtSubject;

void ct_notes_add_about(GPtrArray *notes, CtSubject subject, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* For a note in an array from ct_notes_new, and not for a copy of its text. Most have none, which is all
 * zeros. */
CtSubject ct_note_subject(const char *note);
void ct_note_set_subject(const char *note, CtSubject subject);

/* The `events` of all the notes, for a note that sums them up. The caller frees it. */
char *ct_notes_events(const GPtrArray *notes);

/* Adds each of `more`, with its subject. */
void ct_notes_extend(GPtrArray *notes, const GPtrArray *more);
