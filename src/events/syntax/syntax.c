#include "events/syntax/syntax.h"

#include <string.h>

#include "base/error.h"
#include "events/syntax/terms.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWe"

enum {
    LONGEST_EVENT = 1024,
};

typedef struct {
    const char *list;
    const char *next;
    GPtrArray *requests;
    unsigned groups;
} Parser;

static void request_free(void *data)
{
    CtEventRequest *request = data;
    g_free(request->text);
    g_strfreev(request->words);
    g_clear_pointer(&request->terms, g_ptr_array_unref);
    g_free(request->group_modifiers);
    g_free(request);
}

static bool fail(const Parser *parser, const char *problem, GError **error)
{
    return ct_fail(error, CT_ERROR_USAGE,
                   "cannot read the events '%.200s': %s. A list looks like "
                   "'cycles:u,msr/tsc/,{instructions,branches}'.",
                   parser->list, problem);
}

static void skip_spaces(Parser *parser)
{
    while (g_ascii_isspace(*parser->next))
        parser->next++;
}

static char *take_until(Parser *parser, const char *stops)
{
    size_t length = strcspn(parser->next, stops);
    parser->next += length;
    return g_strstrip(g_strndup(parser->next - length, length));
}

static char *take_head(Parser *parser)
{
    const char *start = parser->next;
    parser->next += strcspn(start, "/,{}");
    if (g_str_has_prefix(start, "mem:") && parser->next[0] == '/' && g_ascii_isdigit(parser->next[1]))
        parser->next += 1 + strcspn(parser->next + 1, "/,{}");
    return g_strstrip(g_strndup(start, parser->next - start));
}

/* NULL if the closing slash is missing. */
static GPtrArray *take_terms(Parser *parser)
{
    const char *start = ++parser->next;
    for (bool quoted = false; *parser->next && (quoted || *parser->next != '/'); parser->next++)
        quoted ^= *parser->next == '\'';
    if (!*parser->next)
        return NULL;
    g_autofree char *text = g_strndup(start, parser->next++ - start);
    return ct_terms_parse(text);
}

static bool parse_event(Parser *parser, unsigned group, GError **error)
{
    skip_spaces(parser);
    const char *start = parser->next;
    CtEventRequest *request = g_new0(CtEventRequest, 1);
    g_ptr_array_add(parser->requests, request);
    request->group = group;
    g_autofree char *head = take_head(parser);
    if (*parser->next == '{')
        return fail(parser, "a group cannot hold another group", error);
    if (!*head || *head == ':')
        return fail(parser, "an event's name is missing", error);
    if (*parser->next == '/' && !(request->terms = take_terms(parser)))
        return fail(parser, "the terms after a '/' must end with another '/'", error);
    g_autofree char *tail = take_until(parser, "/,{}");
    if (parser->next - start > LONGEST_EVENT)
        return fail(parser, "an event is longer than 1,024 characters", error);
    g_autofree char *words = g_strconcat(head, *tail && *tail != ':' ? ":" : "", tail, NULL);
    request->words = g_strsplit(words, ":", -1);
    request->text = g_strstrip(g_strndup(start, parser->next - start));
    return true;
}

static bool parse_group(Parser *parser, GError **error)
{
    unsigned first = parser->requests->len;
    parser->groups++;
    do {
        parser->next++;
        if (!parse_event(parser, parser->groups, error))
            return false;
    } while (*parser->next == ',');
    if (*parser->next != '}')
        return fail(parser, "a '{' has no '}'", error);
    parser->next++;
    skip_spaces(parser);
    if (*parser->next != ':')
        return true;
    parser->next++;
    g_autofree char *modifiers = take_until(parser, ",");
    for (unsigned i = first; i < parser->requests->len; i++)
        ((CtEventRequest *)parser->requests->pdata[i])->group_modifiers = g_strdup(modifiers);
    return true;
}

static bool parse_list(Parser *parser, GError **error)
{
    for (;; parser->next++) {
        const char *after_label = parser->next + strcspn(parser->next, ":/,{}");
        if (*after_label == '{')
            parser->next = after_label;
        if (!(*after_label == '{' ? parse_group(parser, error) : parse_event(parser, 0, error)))
            return false;
        if (!*parser->next)
            return true;
        if (*parser->next != ',') {
            g_autofree char *problem = g_strdup_printf("a comma is needed before '%.20s'", parser->next);
            return fail(parser, *parser->next == '}' ? "a '}' has no '{'" : problem, error);
        }
    }
}

GPtrArray *ct_event_requests_parse(const char *const *lists, GError **error)
{
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(request_free);
    Parser parser = {.requests = requests};
    for (; *lists; lists++) {
        parser.list = parser.next = *lists;
        if (!parse_list(&parser, error))
            return NULL;
    }
    return g_steal_pointer(&requests);
}

bool ct_is_modifiers(const char *word)
{
    return *word && word[strspn(word, MODIFIER_LETTERS)] == '\0';
}

bool ct_is_term_word(const char *word)
{
    static const char *const flags[] = {"inv", "edge", "any", NULL};
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return strchr(word, '=') || g_strv_contains(flags, lower);
}

bool ct_parse_raw_code(const char *word, uint64_t *code)
{
    if (word[0] != 'r')
        return false;
    const char *digits = word + (g_str_has_prefix(word, "r0x") ? strlen("r0x") : 1);
    return digits[strspn(digits, "0123456789abcdefABCDEF")] == '\0' &&
           g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, code, NULL);
}
