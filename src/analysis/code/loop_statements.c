#include "analysis/code/loop_statements.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_NEST = 64,
    TAB_WIDTH = 8,
    CONTINUATION_COLUMN = 5,
};

typedef struct {
    CtLoopStatements *statements;
    uint32_t line;
    uint32_t directive; /* the first of the OpenMP lines just above, or 0 */
    int depth;
    struct {
        uint32_t line;
        unsigned long end; /* the label of its last statement, or its indentation */
    } open[DEEPEST_NEST];
} Scanner;

GPtrArray *ct_split_source(GBytes *source)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    size_t size = 0;
    const char *text = source ? g_bytes_get_data(source, &size) : NULL;
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t start = size > 0 && g_strstr_len(text, MIN(size, strlen(byte_order_mark)), byte_order_mark)
                       ? strlen(byte_order_mark)
                       : 0;
    while (start < size) {
        const char *end = memchr(text + start, '\n', size - start);
        size_t length = end ? (size_t)(end - text) - start : size - start;
        g_ptr_array_add(lines, g_strchomp(g_strndup(text + start, length)));
        start += length + 1;
    }
    return lines;
}

static uint32_t innermost(const Scanner *scanner)
{
    return scanner->depth ? scanner->open[scanner->depth - 1].line : 0;
}

/* Compilers give a parallel loop's own instructions the line of its directive. */
static void open_loop(Scanner *scanner, unsigned long end)
{
    if (scanner->depth == DEEPEST_NEST)
        return;
    if (innermost(scanner) != scanner->line)
        scanner->statements->parent[scanner->line] = innermost(scanner);
    for (uint32_t line = scanner->directive ?: scanner->line; line <= scanner->line; line++)
        scanner->statements->holder[line] = scanner->line;
    scanner->open[scanner->depth].line = scanner->line;
    scanner->open[scanner->depth++].end = end;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static const char *skip_name(const char *text)
{
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return text;
}

/* What follows `word` at the start of the text, or NULL. */
static const char *after_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    bool fits = g_ascii_strncasecmp(text, word, length) == 0 && skip_name(text) == text + length;
    return fits ? skip_blanks(text + length) : NULL;
}

static void read_fortran_statement(Scanner *scanner, const char *text)
{
    char *rest;
    unsigned long label = strtoul(text, &rest, 10);
    text = skip_blanks(rest);
    const char *colon = skip_blanks(skip_name(text));
    if (colon[0] == ':' && colon[1] != ':')
        text = skip_blanks(colon + 1);
    const char *control = after_word(text, "do") ?: after_word(text, "dowhile");
    const char *ended = after_word(text, "end");
    if (control && *control != '=') {
        open_loop(scanner, strtoul(control, NULL, 10));
    } else if (label && scanner->depth && scanner->open[scanner->depth - 1].end == label) {
        while (scanner->depth && scanner->open[scanner->depth - 1].end == label)
            scanner->depth--;
    } else if (after_word(text, "enddo") || (ended && after_word(ended, "do"))) {
        scanner->depth -= scanner->depth > 0;
    } else if (ended && (!*ended || after_word(ended, "subroutine") || after_word(ended, "function"))) {
        scanner->depth = 0; /* #if may have given one loop two DO statements */
    }
}

static void read_fortran(Scanner *scanner, const char *text)
{
    scanner->statements->holder[scanner->line] = innermost(scanner);
    for (;; text++) {
        read_fortran_statement(scanner, text);
        text += strcspn(text, ";!'\"");
        if (*text != ';')
            return;
    }
}

static void read_indented(Scanner *scanner, const char *line)
{
    const char *text = skip_blanks(line);
    unsigned long indentation = 0;
    for (const char *blank = line; blank < text; blank++)
        indentation += *blank == '\t' ? TAB_WIDTH - indentation % TAB_WIDTH : 1;
    bool is_code = *text && *text != '#' && *text != '/' && !g_str_has_suffix(text, ":");
    bool is_brace = *text == '{' || *text == '}';
    while (is_code && scanner->depth && indentation + !!is_brace <= scanner->open[scanner->depth - 1].end)
        scanner->depth--;
    scanner->statements->holder[scanner->line] = innermost(scanner);
    if (*text == '}' && scanner->depth && indentation == scanner->open[scanner->depth - 1].end)
        scanner->depth--;
    else if (after_word(text, "for") || after_word(text, "while") || after_word(text, "do") ||
             after_word(text, "loop"))
        open_loop(scanner, indentation);
}

static bool is_directive(const char *line)
{
    const char *text = skip_blanks(line);
    return *text && (g_ascii_strncasecmp(text + 1, "$omp", strlen("$omp")) == 0 ||
                     g_str_has_prefix(text, "#pragma omp"));
}

static bool is_fortran_path(const char *path)
{
    return g_regex_match_simple("\\.(f|for|ftn|fpp|f\\d\\d)$", path, G_REGEX_CASELESS, 0);
}

CtLoopStatements *ct_loop_statements_new(CtResult *result, CtId file)
{
    GPtrArray *lines = ct_split_source(file ? ct_result_source(result, file) : NULL);
    CtLoopStatements *statements = g_new(CtLoopStatements, 1);
    *statements = (CtLoopStatements){lines, is_fortran_path(ct_result_file(result, file)->path),
                                     g_new0(uint32_t, lines->len + 1), g_new0(uint32_t, lines->len + 1)};
    Scanner scanner = {statements};
    for (scanner.line = 1; scanner.line <= lines->len; scanner.line++) {
        const char *text = lines->pdata[scanner.line - 1];
        (statements->is_fortran ? read_fortran : read_indented)(&scanner, text);
        scanner.directive = is_directive(text) ? scanner.directive ?: scanner.line : 0;
    }
    return statements;
}

void ct_loop_statements_free(CtLoopStatements *statements)
{
    g_ptr_array_unref(statements->lines);
    g_free(statements->holder);
    g_free(statements->parent);
    g_free(statements);
}

uint32_t ct_loop_statement_around(const CtLoopStatements *statements, uint32_t first, uint32_t last)
{
    if (MAX(first, last) > statements->lines->len)
        return 0;
    uint32_t a = statements->holder[first], b = statements->holder[last];
    while (a != b) {
        uint32_t *later = a > b ? &a : &b;
        *later = statements->parent[*later];
    }
    return a;
}

const char *ct_loop_statements_text(const CtLoopStatements *statements, uint32_t line)
{
    return line >= 1 && line <= statements->lines->len ? statements->lines->pdata[line - 1] : "";
}

bool ct_loop_statements_continues(const CtLoopStatements *statements, uint32_t line)
{
    const char *next = ct_loop_statements_text(statements, line + 1);
    return g_str_has_suffix(ct_loop_statements_text(statements, line), "&") ||
           (strspn(next, " ") == CONTINUATION_COLUMN && next[CONTINUATION_COLUMN] &&
            strchr("$&+*.123456789", next[CONTINUATION_COLUMN]));
}

bool ct_loop_statements_is_call(const CtLoopStatements *statements, uint32_t line)
{
    while (statements->is_fortran && line > 1 && ct_loop_statements_continues(statements, line - 1))
        line--;
    return statements->is_fortran &&
           g_regex_match_simple("^[\\s\\d]*(if\\s*\\(.*\\)\\s*)?call\\s",
                                ct_loop_statements_text(statements, line), G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
