#include "events/syntax/terms.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"

enum {
    WORD_BITS = 64,
};

static const char *const whole_words[CT_CONFIG_WORDS] = {"config:0-63", "config1:0-63", "config2:0-63"};

static void term_free(void *data)
{
    CtTerm *term = data;
    g_free(term->key);
    g_free(term->value);
    g_free(term);
}

void ct_terms_add(GPtrArray *terms, const char *key, const char *value)
{
    CtTerm *term = g_new(CtTerm, 1);
    *term = (CtTerm){g_strstrip(g_strdup(key)), value ? g_strstrip(g_strdup(value)) : NULL};
    g_ptr_array_add(terms, term);
}

GPtrArray *ct_terms_parse(const char *text)
{
    GPtrArray *terms = g_ptr_array_new_with_free_func(term_free);
    while (*text) {
        g_autoptr(GString) term = g_string_new(NULL);
        for (bool quoted = false; *text && (quoted || *text != ','); text++) {
            if (*text == '\'')
                quoted = !quoted;
            else
                g_string_append_c(term, *text);
        }
        text += *text == ',';
        g_auto(GStrv) halves = g_strsplit(g_strstrip(term->str), "=", 2);
        if (halves[0])
            ct_terms_add(terms, halves[0], halves[1]);
    }
    return terms;
}

bool ct_term_number(const CtTerm *term, uint64_t *number, GError **error)
{
    if (term->value && g_str_has_prefix(term->value, "0X") &&
        g_ascii_string_to_unsigned(term->value + 2, 16, 0, G_MAXUINT64, number, NULL))
        return true;
    if (ct_parse_count(term->value ?: "1", number))
        return true;
    return ct_fail(error, CT_ERROR_USAGE, "'%s' needs a whole number, such as 10 or 0x3c, not '%s'.",
                   term->key, term->value);
}

/* Which config word the text names up to its colon or its end; -1 for none. */
static int word_named(const char *text)
{
    size_t length = strcspn(text, ":");
    for (int word = 0; word < CT_CONFIG_WORDS; word++)
        if (strncmp(whole_words[word], text, length) == 0 && whole_words[word][length] == ':')
            return word;
    return -1;
}

const char *ct_format_of_whole_word(const char *key)
{
    int word = word_named(key);
    return word < 0 ? NULL : whole_words[word];
}

bool ct_format_place(const char *format, const CtTerm *term, uint64_t config[CT_CONFIG_WORDS], GError **error)
{
    int word = word_named(format);
    const char *colon = strchr(format, ':');
    g_autoptr(GArray) bits = word >= 0 && colon ? ct_parse_ranges(colon + 1) : NULL;
    if (!bits || g_array_index(bits, int, bits->len - 1) >= WORD_BITS)
        return ct_fail(error, CT_ERROR_UNAVAILABLE,
                       "the kernel puts '%s' at '%s', which clocktick cannot set.", term->key, format);
    uint64_t value;
    if (!ct_term_number(term, &value, error))
        return false;
    if (bits->len < WORD_BITS && value >> bits->len)
        return ct_fail(error, CT_ERROR_USAGE, "%s=%s is too large: the most is 0x%" PRIx64 ".", term->key,
                       term->value, (UINT64_C(1) << bits->len) - 1);
    for (unsigned i = 0; i < bits->len; i++) {
        int bit = g_array_index(bits, int, i);
        config[word] = (config[word] & ~(UINT64_C(1) << bit)) | (value >> i & 1) << bit;
    }
    return true;
}

char *ct_field_name(const char *key)
{
    static const char *const letters[][2] = {{"c", "cmask"}, {"i", "inv"}, {"e", "edge"}, {"t", "any"}};
    for (size_t i = 0; i < G_N_ELEMENTS(letters); i++)
        if (g_ascii_strcasecmp(key, letters[i][0]) == 0)
            return g_strdup(letters[i][1]);
    return g_ascii_strdown(key, -1);
}
