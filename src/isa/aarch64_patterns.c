/* Spells instructions by the table in data/aarch64.txt, whose opening comment gives its form. */
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "isa/aarch64.h"

extern const char ct_data_aarch64[];

enum {
    WORD_BITS = 32,
    REGISTER_COUNT = 32,
    ZERO_OR_STACK = 31, /* as a register's number */
    DOUBLEWORD = 3,     /* as an element size */
};

typedef struct {
    uint32_t mask;
    uint32_t value;
    char bits[WORD_BITS]; /* the highest first */
    const char *spelling;
    const char *extension;
} Pattern;

typedef struct {
    uint32_t value;
    unsigned width;
} Field;

static Pattern parse_pattern(const char *line, const char *extension)
{
    Pattern pattern = {.extension = extension};
    for (unsigned bit = 0; bit < WORD_BITS && *line; line++) {
        if (*line == ' ')
            continue;
        pattern.mask = pattern.mask << 1 | g_ascii_isdigit(*line);
        pattern.value = pattern.value << 1 | (*line == '1');
        pattern.bits[bit++] = *line;
    }
    pattern.spelling = g_intern_string(line + strspn(line, " "));
    return pattern;
}

static void *parse_table(void *unused G_GNUC_UNUSED)
{
    GArray *patterns = g_array_new(false, false, sizeof(Pattern));
    g_auto(GStrv) lines = g_strsplit(ct_data_aarch64, "\n", 0);
    const char *extension = NULL;
    for (char **line = lines; *line; line++) {
        if (**line == '[') {
            extension = g_intern_string(g_strdelimit(*line + 1, "]", '\0'));
        } else if (**line && **line != '#') {
            Pattern pattern = parse_pattern(*line, extension);
            g_array_append_val(patterns, pattern);
        }
    }
    return patterns;
}

static Field field_of(const Pattern *pattern, uint32_t word, char letter)
{
    Field field = {0};
    for (unsigned bit = 0; bit < WORD_BITS; bit++)
        if (pattern->bits[bit] == letter)
            field = (Field){field.value << 1 | (word >> (WORD_BITS - 1 - bit) & 1), field.width + 1};
    return field;
}

static void put_general(GString *text, uint32_t number, bool is_wide, bool may_be_stack)
{
    if (number != ZERO_OR_STACK)
        g_string_append_printf(text, "%c%u", is_wide ? 'x' : 'w', number);
    else if (may_be_stack)
        g_string_append(text, is_wide ? "sp" : "wsp");
    else
        g_string_append(text, is_wide ? "xzr" : "wzr");
}

/* The eight-bit floating-point constant: a sign, three bits of exponent and four of fraction. */
static void put_constant(GString *text, uint32_t value)
{
    double magnitude = ((16 + ct_aarch64_bits(value, 3, 0)) << (ct_aarch64_bits(value, 6, 4) ^ 4)) / 128.0;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(digits, sizeof digits, ct_aarch64_bits(value, 7, 7) ? -magnitude : magnitude);
    g_string_append_printf(text, "%s%s", digits, strchr(digits, '.') ? "" : ".0");
}

static void put_field(GString *text, const char *directive, Field field, uint32_t size)
{
    char kind = directive[0];
    long scale = directive[2] == '*' ? strtol(directive + 3, NULL, 10) : 1;
    char element = "bhsd"[size];
    int sign = (1 << field.width) / 2;
    switch (kind) {
    case 'Z':
    case 'P':
        g_string_append_printf(text, "%c%u.%c", g_ascii_tolower(kind), field.value, element);
        break;
    case 'V':
        g_string_append_printf(text, "%c%u", element, field.value);
        break;
    case 'x':
    case 'X':
    case 'w':
    case 'r':
    case 'R':
        put_general(text, field.value, g_ascii_tolower(kind) == 'x' || (kind != 'w' && size == DOUBLEWORD),
                    g_ascii_isupper(kind));
        break;
    case 'f':
        put_constant(text, field.value);
        break;
    case '-':
        g_string_append_printf(text, "%ld", (((int)field.value ^ sign) - sign) * scale);
        break;
    case '!':
        g_string_append_printf(text, "%u", (1U << field.width) - field.value);
        break;
    case '0':
        g_string_append_printf(text, "%ld", field.value * scale);
        break;
    default:
        g_string_append_printf(text, "%u", (field.value + kind - '0') % REGISTER_COUNT);
    }
}

/* `choices` is "|first|second>". False if the one chosen is "?". */
static bool put_choice(GString *text, const char *choices, uint32_t chosen)
{
    for (; chosen > 0 && *choices == '|'; chosen--)
        choices += 1 + strcspn(choices + 1, "|>");
    if (*choices++ != '|' || *choices == '?')
        return false;
    g_string_append_len(text, choices, (gssize)strcspn(choices, "|>"));
    return true;
}

static char *spell(const Pattern *pattern, uint32_t word)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t size = field_of(pattern, word, 's').value;
    for (const char *next = pattern->spelling; *next; next++) {
        if (*next != '<') {
            g_string_append_c(text, *next);
            continue;
        }
        if (next[2] != '|')
            put_field(text, next + 1, field_of(pattern, word, next[2]), size);
        else if (!put_choice(text, next + 2, field_of(pattern, word, next[1]).value))
            return NULL;
        next = strchr(next, '>');
    }
    return g_string_free(g_steal_pointer(&text), false);
}

char *ct_aarch64_spell_by_pattern(uint32_t word, const char **extension)
{
    static GOnce once = G_ONCE_INIT;
    const GArray *patterns = g_once(&once, parse_table, NULL);
    for (guint i = 0; i < patterns->len; i++) {
        const Pattern *pattern = &g_array_index(patterns, Pattern, i);
        char *text = (word & pattern->mask) == pattern->value ? spell(pattern, word) : NULL;
        if (text) {
            *extension = pattern->extension;
            return text;
        }
    }
    return NULL;
}
