#include "symbols/names.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#define GCC_REGION "_omp_fn"
#define CLANG_REGION "omp_outlined"
#define GFORTRAN_MODULE "_MOD_"

static bool is_number(const char *text)
{
    return text[strspn(text, "0123456789")] == '\0';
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
        g_autofree char *module = g_strndup(stem + 2, mark - stem - 2);
        const char *submodule = strrchr(module, '.');
        return g_strconcat(submodule ? submodule + 1 : module, "::", mark + strlen(GFORTRAN_MODULE), NULL);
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
    static const char *const copies[] = {"cold",       "constprop",   "isra",     "part",
                                         "lto_priv",   "clone",       "llvm",     "__uniq",
                                         "localalias", "specialized", "_debug__", NULL};
    const char *rest = symbol + stem_length(symbol);
    g_autofree char *suffix = g_strndup(rest, strcspn(rest, "@"));
    g_auto(GStrv) words = g_strsplit(suffix, ".", -1);
    GString *name = g_string_new(base);
    for (char **word = words; *word; word++) {
        if (strcmp(*word, GCC_REGION) == 0 && word[1])
            g_string_append_printf(name, " [omp region %s]", word[1]);
        else if (g_str_has_prefix(*word, CLANG_REGION))
            g_string_append(name, name->len > 0 ? " [omp region]" : "[omp region]");
        else if (!is_number(*word) && !g_strv_contains(copies, *word))
            g_string_append_printf(name, ".%s", *word);
    }
    return g_string_free(name, FALSE);
}

char *ct_name_readable(const char *symbol)
{
    g_autofree char *stem = g_strndup(symbol, stem_length(symbol));
    g_autofree char *demangled = cplus_demangle(stem, DMGL_AUTO) ?: demangle_fortran(stem);
    /* Go has dots in its names, and nothing to demangle. */
    if (!demangled && strpbrk(symbol, "/(*"))
        return g_strdup(symbol);
    return ct_name_with_marks(demangled ?: stem, symbol);
}

bool ct_name_is_region(const char *symbol)
{
    return strstr(symbol, "." GCC_REGION) || strstr(symbol, "." CLANG_REGION);
}

char *ct_name_cold_parent(const char *symbol)
{
    const char *mark = g_strrstr(symbol, ".cold");
    if (!mark)
        return NULL;
    const char *rest = mark + strlen(".cold");
    return !*rest || (*rest == '.' && is_number(rest + 1)) ? g_strndup(symbol, mark - symbol) : NULL;
}
