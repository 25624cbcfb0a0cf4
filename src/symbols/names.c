#include "symbols/names.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/known_names.h"

#define GCC_REGION "_omp_fn"
#define CLANG_REGION "omp_outlined"
#define OLD_CLANG_REGION ".omp"
#define GFORTRAN_MODULE "_MOD_"
#define DIGITS "0123456789"

static bool is_number(const char *text)
{
    return text[strspn(text, DIGITS)] == '\0';
}

const char *ct_name_after_master(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "master."))
        return symbol;
    const char *number = symbol + strlen("master."), *end = number + strspn(number, DIGITS);
    return end > number && *end == '.' && g_ascii_isalpha(end[1]) ? end + 1 : symbol;
}

/* The vector ABI's "_ZGV", instruction set, mask, length and parameters, then "_" and the scalar's name. */
bool ct_name_is_simd_clone(const char *symbol)
{
    return g_str_has_prefix(symbol, "_ZGV") && g_ascii_islower(symbol[4]) &&
           (symbol[5] == 'N' || symbol[5] == 'M') && strchr(symbol + strlen("_ZGV"), '_');
}

/* gcc's parts of a coroutine take a pointer to a type that is called "SYMBOL.Frame". NULL for others. */
static const char *coroutine_in(const char *symbol)
{
    const char *frame = g_str_has_prefix(symbol, "_Z") ? strstr(symbol, ".Frame") : NULL;
    for (const char *at = symbol; frame && at < frame; at++) {
        char *name;
        size_t length = g_ascii_isdigit(*at) ? strtoul(at, &name, 10) : 0;
        if (length > 0 && length == (size_t)(frame + strlen(".Frame") - name) && g_str_has_prefix(name, "_Z"))
            return name;
    }
    return NULL;
}

/* From where `symbol` spells the function that it was made from. */
static const char *original_in(const char *symbol)
{
    if (ct_name_is_simd_clone(symbol))
        return strchr(symbol + strlen("_ZGV"), '_') + 1;
    return coroutine_in(symbol) ?: ct_name_after_master(symbol);
}

/* The length of the name proper, before any version and the compiler's dotted suffixes. */
static size_t stem_length(const char *symbol)
{
    const char *from = symbol;
    if (g_str_has_prefix(symbol, "_ZN")) {
        /* Rust's older mangling has dots inside its counted parts. */
        from += strlen("_ZN");
        while (g_ascii_isdigit(*from)) {
            char *part;
            size_t length = strtoul(from, &part, 10);
            from = part + strnlen(part, length);
        }
    } else if (g_str_has_prefix(symbol, "__") && strstr(symbol, GFORTRAN_MODULE)) {
        from = strstr(symbol, GFORTRAN_MODULE); /* a submodule is "__parent.child_MOD_" */
    }
    return from - symbol + strcspn(from, ".@");
}

/* gfortran's "__ocean_MOD_advect", Intel's "ocean_mp_advect_" and flang's "_QMoceanPadvect". */
static char *demangle_fortran(const char *stem)
{
    const char *mark = strstr(stem, GFORTRAN_MODULE);
    if (mark && g_str_has_prefix(stem, "__") && g_ascii_islower(stem[2])) {
        GString *name = g_string_new_len(stem + 2, mark - stem - 2);
        g_string_replace(name, ".", "::", 0);
        g_string_append_printf(name, "::%s", mark + strlen(GFORTRAN_MODULE));
        return g_string_free(name, FALSE);
    }
    mark = strstr(stem, "_mp_");
    if (mark && g_ascii_islower(*stem) && g_str_has_suffix(mark + strlen("_mp_"), "_")) {
        const char *name = mark + strlen("_mp_");
        return g_strdup_printf("%.*s::%.*s", (int)(mark - stem), stem, (int)strlen(name) - 1, name);
    }
    if (g_str_has_prefix(stem, "_Q") && stem[2] && strchr("MFP", stem[2])) {
        GString *name = g_string_new(NULL);
        for (const char *c = stem + 2; *c; c++) {
            if (!g_ascii_isupper(*c))
                g_string_append_c(name, *c);
            else if (name->len > 0)
                g_string_append(name, "::");
        }
        return g_string_free(name, FALSE);
    }
    return NULL;
}

char *ct_name_with_marks(const char *base, const char *symbol)
{
    if (g_str_has_prefix(symbol, OLD_CLANG_REGION))
        return g_strdup("[omp region]");
    const char *rest = symbol + stem_length(symbol);
    if (*rest != '.')
        return g_strdup(base);
    g_autofree char *suffix = g_strndup(rest, strcspn(rest, "@"));
    g_auto(GStrv) words = g_strsplit(suffix, ".", -1);
    GString *name = g_string_new(base);
    for (char **word = words; *word; word++) {
        if (strcmp(*word, GCC_REGION) == 0 && word[1])
            g_string_append_printf(name, " [omp region %s]", word[1]);
        else if (g_str_has_prefix(*word, CLANG_REGION))
            g_string_append(name, " [omp region]");
        else if (!ct_is_part_suffix(*word, g_str_has_prefix(symbol, "_Z")))
            g_string_append_printf(name, ".%s", *word);
    }
    return g_string_free(name, FALSE);
}

/* Most names in C are left as they are, and a library has thousands. */
static bool is_plain(const char *symbol)
{
    return *symbol != '_' && !strchr(symbol, '.') && !strchr(symbol, '@') && !strstr(symbol, "_mp_");
}

char *ct_name_written(const char *symbol)
{
    if (is_plain(symbol))
        return g_strdup(symbol);
    symbol = original_in(symbol);
    g_autofree char *stem = g_strndup(symbol, stem_length(symbol));
    g_autofree char *demangled = *stem == '_' ? cplus_demangle(stem, DMGL_AUTO) : NULL;
    demangled = demangled ?: demangle_fortran(stem);
    /* Go has dots in its names, and nothing to demangle. */
    if (!demangled && strpbrk(symbol, "/(*"))
        return g_strdup(symbol);
    return ct_name_with_marks(demangled ?: stem, symbol);
}

char *ct_name_readable(const char *symbol)
{
    g_autofree char *written = ct_name_written(symbol);
    return ct_public_name(written);
}

char *ct_name_parameters(const char *symbol)
{
    symbol = original_in(symbol);
    if (!g_str_has_prefix(symbol, "_Z"))
        return NULL;
    g_autofree char *stem = g_strndup(symbol, stem_length(symbol));
    g_autofree char *name = cplus_demangle(stem, DMGL_AUTO);
    g_autofree char *whole = cplus_demangle(stem, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);
    if (!name || !whole || !g_str_has_prefix(whole, name))
        return NULL;
    const char *rest = whole + strlen(name);
    return *rest == '(' ? g_strdup(rest) : NULL;
}

bool ct_name_is_region(const char *symbol)
{
    return strstr(symbol, "." GCC_REGION) || strstr(symbol, "." CLANG_REGION) ||
           g_str_has_prefix(symbol, OLD_CLANG_REGION);
}

char *ct_name_cold_parent(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    const char *mark = dot ? g_strrstr(dot, ".cold") : NULL;
    if (!mark)
        return NULL;
    const char *rest = mark + strlen(".cold");
    return !*rest || (*rest == '.' && is_number(rest + 1)) ? g_strndup(symbol, mark - symbol) : NULL;
}
