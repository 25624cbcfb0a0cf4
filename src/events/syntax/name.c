#include "events/syntax/name.h"

#include <string.h>

#include "base/order.h"
#include "events/entry.h"
#include "events/generic.h"
#include "events/syntax/syntax.h"
#include "events/syntax/terms.h"

/* Terms that say how to sample an event, and not what it counts, are left out. */
static void add_setting(GPtrArray *settings, const CtTerm *term)
{
    static const char *const rates[] = {"period", "freq", "sa", NULL};
    g_autofree char *key = ct_field_name(term->key);
    uint64_t number;
    if (g_strv_contains(rates, key))
        return;
    g_ptr_array_add(settings, ct_term_number(term, &number, NULL)
                                  ? g_strdup_printf("%s=%" G_GUINT64_FORMAT, key, number)
                                  : g_strconcat(key, "=", term->value, NULL));
}

static void add_word(GPtrArray *settings, const char *word)
{
    g_autoptr(GPtrArray) terms = ct_terms_parse(word);
    if (ct_is_term_word(word) && terms->len > 0)
        add_setting(settings, terms->pdata[0]);
    for (const char *letter = word; ct_is_modifiers(word) && *letter; letter++)
        if (strchr("ukhIGH", *letter))
            g_ptr_array_add(settings, g_strndup(letter, 1));
}

static char *identity_of(const CtEventName *name, GPtrArray *settings)
{
    static const char *const implied[] = {"cpu", "msr", NULL};
    const CtGenericEvent *generic = ct_generic_find(name->name);
    g_autofree char *key = ct_name_key(generic ? generic->name : name->name);
    const char *pmu = name->pmu + (g_str_has_prefix(name->pmu, "uncore_") ? strlen("uncore_") : 0);
    g_ptr_array_sort(settings, ct_compare_strings);
    g_ptr_array_add(settings, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)settings->pdata);
    return g_strjoin("/", g_strv_contains(implied, pmu) ? "" : pmu, key, joined, NULL);
}

static CtEventName read_request(const CtEventRequest *request)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    char *const *word = request->words;
    if (word[1] && !*word[1] && word[2])
        word += 2; /* libpfm4's "pmu::" */
    g_autoptr(GString) outer = g_string_new(*word);
    /* After a name with no mask yet, ANY is a mask. */
    for (word++; *word && !ct_is_modifiers(*word) &&
                 (!ct_is_term_word(*word) || (g_str_equal(*word, "ANY") && !strpbrk(outer->str, ".:")));
         word++)
        g_string_append_printf(outer, ":%s", *word);
    for (; *word; word++)
        add_word(settings, *word);
    const char *inner = NULL;
    for (unsigned i = 0; request->terms && i < request->terms->len; i++) {
        const CtTerm *term = request->terms->pdata[i];
        if (!inner && !term->value && !ct_is_term_word(term->key))
            inner = term->key;
        else
            add_setting(settings, term);
    }
    CtEventName name = {g_strdup(inner ?: outer->str), g_strdup(inner ? outer->str : "")};
    name.identity = identity_of(&name, settings);
    return name;
}

CtEventName ct_event_name_read(const char *text)
{
    g_autoptr(GPtrArray) requests = ct_event_requests_parse((const char *[]){text, NULL}, NULL);
    if (requests && requests->len == 1)
        return read_request(requests->pdata[0]);
    return (CtEventName){g_strdup(text), g_strdup(""), g_strdup(text)};
}

void ct_event_name_clear(CtEventName *name)
{
    g_free(name->name);
    g_free(name->pmu);
    g_free(name->identity);
}
