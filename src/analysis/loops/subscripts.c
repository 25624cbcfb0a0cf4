#include "analysis/loops/subscripts.h"

#include <string.h>

enum {
    LONGEST_TEXT = 20000,
    LONGEST_REFERENCE = 60,
};

/* An array element or section. Each part is a copy. */
typedef struct {
    char *text;
    char *fast; /* the subscript along which elements are neighbours */
    char *slow; /* all the others */
} Reference;

static void clear_reference(void *data)
{
    Reference *reference = data;
    g_free(reference->text);
    g_free(reference->fast);
    g_free(reference->slow);
}

static bool is_comment(const char *line)
{
    return line[0] == '*' ||
           (g_ascii_tolower(line[0]) == 'c' && !g_ascii_isalnum(line[1]) && !strchr(line, '='));
}

static char *text_of_loop(const CtLoopStatements *statements, uint32_t line, bool is_statement)
{
    uint32_t first = line, last = line;
    while (!is_statement && first > 1 && ct_loop_statements_continues(statements, first - 1))
        first--;
    while (is_statement ? ct_loop_statement_around(statements, line, last + 1) == line
                        : ct_loop_statements_continues(statements, last))
        last++;
    GString *text = g_string_new(NULL);
    for (uint32_t at = first; at <= last && text->len < LONGEST_TEXT; at++) {
        const char *next = ct_loop_statements_text(statements, at);
        const char *comment = strstr(next, statements->is_fortran ? "!" : "//");
        if (!statements->is_fortran || !is_comment(next))
            g_string_append_len(text, next, comment ? comment - next : -1);
        g_string_append_c(text, ' ');
    }
    char *valid = g_utf8_make_valid(text->str, MIN((gssize)text->len, LONGEST_TEXT));
    g_string_free(text, true);
    return valid;
}

static GArray *find_references(const char *text, bool is_fortran)
{
    /* Subscripts that hold an array or a call are passed over, and so are the intrinsics that take indices.
     */
    static const char fortran[] =
        "\\b(?!(?:min|max|mod|modulo|real|size|sign|merge|[lu]bound|sum|cmplx|write)0?\\b)"
        "[a-z][\\w%]*\\s*\\((?<fast>[^(),]*),(?<slow>[^()]*)\\)";
    static const char c[] = "\\b[a-z_]\\w*(?|(?<slow>(?:\\[[^][]*\\])+)\\[(?<fast>[^][]*)\\]|"
                            "\\[(?<slow>[^][]*\\*[^][+]*)\\+(?<fast>[^][*]*)\\])";
    g_autoptr(GRegex) pattern = g_regex_new(is_fortran ? fortran : c, G_REGEX_CASELESS, 0, NULL);
    GArray *references = g_array_new(false, false, sizeof(Reference));
    g_array_set_clear_func(references, clear_reference);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        Reference reference = {g_match_info_fetch(match, 0), g_match_info_fetch_named(match, "fast"),
                               g_match_info_fetch_named(match, "slow")};
        g_array_append_val(references, reference);
    }
    return references;
}

static bool is_in_name(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

/* An array statement's index is the colon of its sections. */
static bool uses(const char *subscripts, const char *index)
{
    if (!index)
        return strchr(subscripts, ':');
    for (const char *at = subscripts; (at = strcasestr(at, index)); at++)
        if ((at == subscripts || !is_in_name(at[-1])) && !is_in_name(at[strlen(index)]))
            return true;
    return false;
}

static const Reference *first_crossed(const GArray *references, const char *index)
{
    for (guint i = 0; i < references->len; i++) {
        const Reference *reference = &g_array_index(references, Reference, i);
        if (uses(reference->slow, index) && !uses(reference->fast, index) &&
            strlen(reference->text) <= LONGEST_REFERENCE)
            return reference;
    }
    return NULL;
}

/* The name before the first `=`, or NULL. */
static char *index_of(const CtLoopStatements *statements, uint32_t line)
{
    const char *text = ct_loop_statements_text(statements, line), *end = strchr(text, '=');
    if (!end || end[1] == '=')
        return NULL;
    while (end > text && end[-1] == ' ')
        end--;
    const char *start = end;
    while (start > text && is_in_name(start[-1]))
        start--;
    return start < end ? g_strndup(start, end - start) : NULL;
}

/* Loops can be interchanged only if each holds no loop but the next. */
static bool holds_several(const CtLoopStatements *statements, uint32_t line)
{
    int count = 0;
    for (uint32_t at = line + 1; ct_loop_statement_around(statements, line, at) == line; at++)
        count += statements->parent[at] == line;
    return count > 1;
}

CtCrossing ct_crossing_find(const CtLoopStatements *statements, uint32_t line)
{
    uint32_t around = ct_loop_statement_around(statements, line, line);
    bool is_statement = around && around == line;
    g_autofree char *index = is_statement ? index_of(statements, line) : NULL;
    if (is_statement ? !index : !statements->is_fortran)
        return (CtCrossing){0};
    g_autofree char *text = text_of_loop(statements, line, is_statement);
    g_autoptr(GArray) references = find_references(text, statements->is_fortran);
    const Reference *crossed = first_crossed(references, index);
    if (!crossed)
        return (CtCrossing){0};
    CtCrossing crossing = {g_strdup(crossed->text), g_steal_pointer(&index)};
    for (around = is_statement ? statements->parent[line] : around;
         around && !crossing.better && !holds_several(statements, around);
         around = statements->parent[around]) {
        g_autofree char *outer = index_of(statements, around);
        if (outer && uses(crossed->fast, outer))
            crossing.better = g_steal_pointer(&outer);
    }
    crossing.is_transpose = crossing.better && first_crossed(references, crossing.better);
    return crossing;
}

void ct_crossing_clear(CtCrossing *crossing)
{
    g_clear_pointer(&crossing->reference, g_free);
    g_clear_pointer(&crossing->index, g_free);
    g_clear_pointer(&crossing->better, g_free);
}
