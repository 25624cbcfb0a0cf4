#include "base/number.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *suffix;
    double factor;
} Unit;

static bool parse_with_unit(const char *text, const Unit *units, double *value)
{
    if (!g_ascii_isdigit(text[0]) && text[0] != '.')
        return false;
    char *end;
    double number = g_ascii_strtod(text, &end);
    for (; end != text && units->suffix; units++) {
        if (g_str_equal(end, units->suffix)) {
            *value = number * units->factor;
            return true;
        }
    }
    return false;
}

bool ct_parse_count(const char *text, uint64_t *count)
{
    static const Unit units[] = {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};
    g_autoptr(GString) digits = g_string_new(text);
    if (strchr(text, ',') && g_regex_match_simple("^[0-9]{1,3}(,[0-9]{3})+$", text, G_REGEX_RAW, 0))
        g_string_replace(digits, ",", "", 0);
    if (g_ascii_string_to_unsigned(digits->str, 10, 0, G_MAXUINT64, count, NULL))
        return true;
    if (g_str_has_prefix(text, "0x"))
        return g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, count, NULL);
    double value;
    /* 1.1M is not a whole number in binary floating point. */
    if (!parse_with_unit(text, units, &value) || value >= 0x1p63 || fabs(value - round(value)) > 1e-6)
        return false;
    *count = llround(value);
    return true;
}

bool ct_parse_seconds(const char *text, double *seconds)
{
    static const Unit units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"h", 3600}, {0}};
    return parse_with_unit(text, units, seconds) && *seconds <= 1e9;
}

static CtNumberText scientific(double value)
{
    CtNumberText out;
    g_ascii_formatd(out.text, sizeof out.text, "%.2e", value);
    char *exponent = strchr(out.text, 'e') + 1;
    g_snprintf(exponent, 8, "%ld", strtol(exponent, NULL, 10));
    return out;
}

static int decimals_for_three_digits(double size)
{
    if (size < 0.1)
        return 2 - (int)floor(log10(size));
    if (size >= 99.95)
        return 0;
    if (size >= 9.995)
        return 1;
    return size >= 0.9995 ? 2 : 3;
}

/* Whole numbers in full, and fractions to at least three significant digits. */
static CtNumberText plain(double value, bool always_three_digits)
{
    bool is_whole = value == round(value) && !always_three_digits;
    int decimals = is_whole ? 0 : decimals_for_three_digits(fabs(value));
    char format[16];
    g_snprintf(format, sizeof format, "%%.%df", decimals);
    CtNumberText out;
    g_ascii_formatd(out.text, sizeof out.text, format, value + 0.0);
    return out;
}

static CtNumberText grouped(double value)
{
    CtNumberText digits = plain(value, false);
    CtNumberText out = {0};
    size_t whole = strcspn(digits.text, ".");
    for (size_t i = 0, length = 0; digits.text[i]; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0 && digits.text[i - 1] != '-')
            out.text[length++] = ',';
        out.text[length++] = digits.text[i];
    }
    return out;
}

static CtNumberText with_prefix(double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E", "Z"};
    size_t prefix = 0;
    while (fabs(value) >= 999.5) {
        value /= 1000;
        prefix++;
    }
    CtNumberText out = plain(value, prefix > 0);
    g_strlcat(out.text, prefixes[prefix], sizeof out.text);
    return out;
}

CtNumberText ct_format_number(double value, CtNumberStyle style)
{
    if (!isfinite(value))
        return (CtNumberText){"-"};
    if (style == CT_NUMBERS_SCI || fabs(value) >= 1e21 || (value != 0 && fabs(value) < 1e-6))
        return scientific(value);
    if (style == CT_NUMBERS_SI)
        return with_prefix(value);
    return style == CT_NUMBERS_GROUPED ? grouped(value) : plain(value, false);
}

enum {
    RANGE_LIMIT = 1 << 16,
};

GArray *ct_parse_ranges(const char *text)
{
    g_autoptr(GArray) listed = g_array_new(FALSE, TRUE, sizeof(bool));
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(g_strstrip(*range), "-", 2);
        guint64 first, last;
        if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, 0, RANGE_LIMIT - 1, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, RANGE_LIMIT - 1, &last, NULL))
            return NULL;
        g_array_set_size(listed, MAX(listed->len, last + 1));
        memset(listed->data + first, true, last - first + 1);
    }
    if (listed->len == 0)
        return NULL;
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
    for (int number = 0; number < (int)listed->len; number++)
        if (listed->data[number])
            g_array_append_val(numbers, number);
    return numbers;
}
