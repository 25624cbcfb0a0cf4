/* Cuts an -e value into its events, without knowing what any name means.
 *
 *     list  = item {"," item}
 *     item  = event | [label] "{" event {"," event} "}" [":" modifiers]
 *     event = word {":" word} ["/" terms "/" [word] {":" word}]
 *
 * A word after the first may be a mask, a tracepoint's name, modifier letters or a term such as "cmask=2":
 * only the resolver can tell. A breakpoint's "ADDRESS/LENGTH" is one word. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *text;            /* as typed */
    GStrv words;           /* at least one */
    GPtrArray *terms;      /* of CtTerm; NULL if there were no slashes */
    unsigned group;        /* 0 outside braces; otherwise the same for one pair of braces */
    char *group_modifiers; /* or NULL */
} CtEventRequest;

/* An array that owns its CtEventRequest pointers. `lists` ends with NULL. */
GPtrArray *ct_event_requests_parse(const char *const *lists, GError **error);

/* Whether a word is nothing but perf's modifier letters. */
bool ct_is_modifiers(const char *word);

/* Whether a word after a colon is a term, such as "cmask=2" or "inv". */
bool ct_is_term_word(const char *word);

/* The code of a raw event such as "r1a8" or "r0x1a8". */
bool ct_parse_raw_code(const char *word, uint64_t *code);
