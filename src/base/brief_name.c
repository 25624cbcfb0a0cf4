#include "base/brief_name.h"

#include "base/text.h"

enum {
    BRIEF_WIDTH = 64,
    MOST_LEVELS = 3,
};

static const char ellipsis[] = "…";

/* The length of what starts at `at` and may hold angle brackets that are not brackets, or 0. */
static size_t operator_length(const char *at)
{
    static const char *const operators[] = {"operator<=>", "operator<<", "operator>>",
                                            "operator<",   "operator>",  "->"};
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (g_str_has_prefix(at, operators[i]))
            return strlen(operators[i]);
    return 0;
}

static char *keep_levels(const char *name, int levels)
{
    GString *brief = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t skipped = operator_length(at);
        size_t length = MAX(skipped, 1);
        depth -= *at == '>' && depth > 0;
        if (depth <= levels)
            g_string_append_len(brief, at, (gssize)length);
        if (*at == '<' && depth++ == levels)
            g_string_append(brief, ellipsis);
        at += length;
    }
    return g_string_free(brief, false);
}

char *ct_name_without_arguments(const char *name)
{
    return keep_levels(name, 0);
}

/* Where the bracket opens that closes just before `end`, or `end` itself if none does. */
static size_t opening_of(const char *name, size_t end, const char brackets[2])
{
    int depth = 0;
    for (size_t at = end; at-- > 0 && name[end - 1] == brackets[1];) {
        depth += (name[at] == brackets[1]) - (name[at] == brackets[0]);
        if (depth == 0)
            return at;
    }
    return end;
}

size_t ct_name_stem_length(const char *name)
{
    size_t end = strlen(name);
    for (size_t mark; (mark = opening_of(name, end, "[]")) < end && mark > 0 && name[mark - 1] == ' ';)
        end = mark - 1;
    size_t close = end;
    while (close > 0 && (g_ascii_islower(name[close - 1]) || strchr(" &", name[close - 1])))
        close--;
    size_t open = opening_of(name, close, "()");
    g_autofree char *stem = g_strndup(name, open);
    return open > 0 && open < close && !g_str_has_suffix(stem, "operator") ? open : end;
}

static bool fits(const char *name)
{
    g_autofree char *printable = ct_text_printable(name);
    return ct_text_width(printable) <= BRIEF_WIDTH;
}

char *ct_name_brief(const char *name)
{
    char *brief = g_strdup(name);
    for (int levels = MOST_LEVELS; levels >= 0 && !fits(brief); levels--) {
        g_free(brief);
        brief = keep_levels(name, levels);
    }
    return brief;
}

bool ct_name_is_elided(const char *typed)
{
    return strstr(typed, ellipsis) || strstr(typed, "...");
}

static bool spells(const GString *typed, const char *form)
{
    return g_str_has_suffix(typed->str, ellipsis)
               ? strncmp(typed->str, form, typed->len - strlen(ellipsis)) == 0
               : g_str_equal(typed->str, form);
}

bool ct_name_elides(const char *typed, const char *name)
{
    if (!ct_name_is_elided(typed))
        return false;
    g_autoptr(GString) wanted = g_string_new(typed);
    g_string_replace(wanted, "...", ellipsis, 0);
    g_autofree char *brief = ct_name_brief(name);
    g_autofree char *bare = ct_name_without_arguments(name);
    return spells(wanted, name) || spells(wanted, brief) || spells(wanted, bare);
}
