/* Finds what a mistyped word was meant to be. Offer every known name, then ask for the sentence. */
#pragma once

#include <glib.h>

enum {
    CT_SUGGESTION_LIMIT = 3,
};

typedef struct {
    const char *typed;
    const char *nearest[CT_SUGGESTION_LIMIT]; /* equally near; borrowed from the caller */
    unsigned count;
    unsigned distance;
} CtSuggestion;

/* Start from `CtSuggestion suggestion = {.typed = word}`. Letter case is ignored. */
void ct_suggestion_offer(CtSuggestion *suggestion, const char *name);

/* " Did you mean 'a' or 'b'?", or "" if nothing came near. The caller frees it. */
char *ct_suggestion_sentence(const CtSuggestion *suggestion);

/* Both steps, over a NULL-terminated list. */
char *ct_suggest(const char *typed, const char *const *names);
