#include "analysis/query/name_match.h"

#include <string.h>

#include "base/brief_name.h"
#include "base/text.h"
#include "symbols/known_names.h"

bool ct_tail_matches(const char *typed, const char *text, const char *separator)
{
    for (;; text += strlen(separator)) {
        if (ct_text_matches(typed, text))
            return true;
        text = strstr(text, separator);
        if (!text)
            return false;
    }
}

/* A name with parameters is taken literally: in "f(char*)" the star is no wildcard. */
static bool is_signature(const char *typed)
{
    const char *open = strchr(typed, '('), *star = strchr(typed, '*');
    return open && (!star || (star > open && strchr(strrchr(typed, '*'), ')')));
}

static bool form_matches(const char *typed, const char *form)
{
    if (!is_signature(typed))
        return strchr(typed, '*') ? ct_text_matches(typed, form) : ct_tail_matches(typed, form, "::");
    g_autofree char *tail = g_strconcat("::", typed, NULL);
    return g_str_equal(typed, form) || g_str_has_suffix(form, tail);
}

bool ct_function_name_matches(const char *typed, const char *name)
{
    /* What tells a function from its namesakes may be left out, but not what makes it an OpenMP region. */
    g_autofree char *stem = g_strndup(name, ct_name_stem_length(name));
    g_autofree char *public_name = ct_public_name(stem);
    g_autofree char *bare = g_strconcat(public_name, strstr(name + strlen(stem), CT_REGION_MARK), NULL);
    return ct_name_elides(typed, name) || form_matches(typed, name) || form_matches(typed, bare) ||
           ct_names_are_synonyms(typed, bare);
}
