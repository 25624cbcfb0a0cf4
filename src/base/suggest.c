#include "base/suggest.h"

#include <stdbool.h>
#include <string.h>

enum {
    LONGEST_WORD = 128,
    SHORTEST_FRAGMENT = 3,
};

/* Insertions, deletions, replacements and swaps of neighbours. Gives up, with a distance above `allowed`,
 * once no way on can stay within that. */
static unsigned edit_distance(const char *a, const char *b, unsigned allowed)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    unsigned rows[3][LONGEST_WORD + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        const unsigned *two_above = rows[(i + 1) % 3];
        unsigned least = row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            unsigned replace = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            least = MIN(least, row[j]);
        }
        if (least > allowed)
            return least;
    }
    return rows[a_length % 3][b_length];
}

/* G_MAXUINT if the name is too far off to be what was meant. */
static unsigned nearness(const char *typed, const char *name)
{
    size_t typed_length = strlen(typed);
    size_t name_length = strlen(name);
    unsigned allowed = CLAMP((typed_length + 1) / 3, 1, 5);
    if (MAX(typed_length, name_length) <= MIN(LONGEST_WORD, MIN(typed_length, name_length) + allowed)) {
        g_autofree char *folded_typed = g_ascii_strdown(typed, -1);
        g_autofree char *folded_name = g_ascii_strdown(name, -1);
        unsigned distance = edit_distance(folded_typed, folded_name, allowed);
        if (distance <= allowed)
            return distance;
    }
    /* Part of a name ranks behind every real typo. */
    return typed_length >= SHORTEST_FRAGMENT && strcasestr(name, typed) ? allowed + 1 : G_MAXUINT;
}

void ct_suggestion_offer(CtSuggestion *suggestion, const char *name)
{
    unsigned distance = nearness(suggestion->typed, name);
    if (distance == G_MAXUINT || (suggestion->count > 0 && distance > suggestion->distance))
        return;
    if (distance < suggestion->distance)
        suggestion->count = 0;
    suggestion->distance = distance;
    for (unsigned i = 0; i < suggestion->count; i++)
        if (g_str_equal(suggestion->nearest[i], name))
            return;
    if (suggestion->count < CT_SUGGESTION_LIMIT)
        suggestion->nearest[suggestion->count++] = name;
}

char *ct_suggestion_sentence(const CtSuggestion *suggestion)
{
    GString *sentence = g_string_new(NULL);
    for (unsigned i = 0; i < suggestion->count; i++) {
        bool last = i + 1 == suggestion->count;
        const char *lead = i == 0 ? " Did you mean" : last ? " or" : ",";
        g_string_append_printf(sentence, "%s '%s'%s", lead, suggestion->nearest[i], last ? "?" : "");
    }
    return g_string_free(sentence, FALSE);
}

char *ct_suggest(const char *typed, const char *const *names)
{
    CtSuggestion suggestion = {.typed = typed};
    for (; *names; names++)
        ct_suggestion_offer(&suggestion, *names);
    return ct_suggestion_sentence(&suggestion);
}
