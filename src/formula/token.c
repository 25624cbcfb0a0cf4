/* Event names hold the very characters that arithmetic uses, so the lexer has to decide:
 *
 *   branch-misses      a '-' between two characters of a name is part of it
 *   msr/tsc/ / cycles  "a/b/" is one name if no operand follows it, or if it holds a '='
 *   cpu@a\,inv@        the kernel's tables write '@' for those slashes, and escape the rest
 *
 * The names of the columns at hand settle what these rules cannot, and quotes settle everything. */
#include "formula/token.h"

#include <string.h>

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || (c && strchr("_.:@?\\", c)) || (unsigned char)c >= 0x80;
}

static bool continues_name(const char *at)
{
    return is_name_character(at[0]) || (at[0] == '-' && is_name_character(at[1]));
}

static const char *skip_spaces(const char *at)
{
    while (g_ascii_isspace(*at))
        at++;
    return at;
}

static bool starts_with_word(const char *at, const char *word)
{
    size_t length = strlen(word);
    return strncmp(at, word, length) == 0 &&
           (word[length - 1] == '/' ? !is_name_character(at[length]) : !continues_name(at + length));
}

static bool starts_operand(const char *at)
{
    const char *next = skip_spaces(at);
    if (starts_with_word(next, "if") || starts_with_word(next, "else"))
        return false;
    return continues_name(at) || is_name_character(*next) || (*next && strchr("(#'\"", *next));
}

/* The end of "/terms/modifiers" if that is what starts here; otherwise `at`. */
static const char *skip_terms(const char *at)
{
    if (*at != '/')
        return at;
    const char *close = at + 1;
    while (is_name_character(*close) || (*close && strchr("-,=", *close)))
        close++;
    if (*close != '/' || close == at + 1 || (!memchr(at, '=', close - at) && starts_operand(close + 1)))
        return at;
    while (g_ascii_isalpha(*++close))
        ;
    return close;
}

static void read_word(CtToken *token)
{
    const char *at = token->start;
    for (; continues_name(at) || (*at == '=' && strchr(token->text->str, ':')); at++) {
        if (*at == '\\' && at[1])
            g_string_append_c(token->text, *++at);
        else
            g_string_append_c(token->text, *at == '@' ? '/' : *at);
    }
    token->end = strchr(token->text->str, '/') ? at : skip_terms(at);
    g_string_append_len(token->text, at, token->end - at);
    token->kind = CT_TOKEN_WORD;
}

static size_t longest_column(const char *at, const char *const *columns)
{
    size_t longest = 0;
    for (; columns && *columns; columns++)
        if (**columns && starts_with_word(at, *columns))
            longest = MAX(longest, strlen(*columns));
    return longest;
}

static bool read_number(CtToken *token)
{
    if (!g_ascii_isdigit(*token->start) && *token->start != '.')
        return false;
    char *end;
    token->number = g_ascii_strtod(token->start, &end);
    return !is_name_character(*(token->end = end));
}

static void take(CtToken *token, CtTokenKind kind, size_t length, size_t margin)
{
    token->kind = kind;
    token->end = token->start + length;
    g_string_truncate(token->text, 0);
    g_string_append_len(token->text, token->start + margin, length - 2 * margin);
}

void ct_token_advance(CtToken *token, const char *const *columns)
{
    const char *start = token->start = skip_spaces(token->end);
    const char *closing_quote = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;
    g_string_truncate(token->text, 0);
    if (closing_quote) {
        take(token, CT_TOKEN_NAME, closing_quote + 1 - start, 1);
    } else if (read_number(token)) {
        take(token, CT_TOKEN_NUMBER, token->end - start, 0);
    } else if (*start == '#' && g_ascii_isalpha(start[1])) {
        size_t length = 1;
        while (g_ascii_isalnum(start[length]) || start[length] == '_')
            length++;
        take(token, CT_TOKEN_LITERAL, length, 0);
        g_string_ascii_down(token->text);
    } else if (is_name_character(*start)) {
        read_word(token);
        size_t column = longest_column(start, columns);
        if (column > (size_t)(token->end - start))
            take(token, CT_TOKEN_NAME, column, 0);
    } else {
        take(token, *start ? CT_TOKEN_SIGN : CT_TOKEN_END, *start ? 1 : 0, 0);
    }
}
