#include "events/analyses/fit.h"

#include <string.h>

#include "base/notes.h"
#include "base/text.h"
#include "events/syntax/syntax.h"
#include "formula/formula.h"
#include "formula/token.h"

enum {
    LISTED_EVENTS = 4,
    LISTED_COLUMNS = 12,
};

bool ct_is_time_part(const char *event)
{
    return g_str_equal(event, CT_TIME_DECODED) || g_str_equal(event, CT_TIME_ON_LOADS) ||
           g_str_equal(event, CT_TIME_ON_STORES);
}

char *ct_event_on_core_type(const char *event, const char *core_type)
{
    if (strchr(event, '/'))
        return g_str_has_prefix(event, "cpu/") ? g_strconcat(core_type, strchr(event, '/'), NULL)
                                               : g_strdup(event);
    g_auto(GStrv) words = g_strsplit(event, ":", -1);
    GString *text = g_string_new(core_type);
    g_autoptr(GString) modifiers = g_string_new("/");
    for (char **word = words; *word; word++) {
        if (word > words && ct_is_modifiers(*word))
            g_string_append(modifiers, *word);
        else
            g_string_append_printf(text, "%c%s",
                                   word == words            ? '/'
                                   : ct_is_term_word(*word) ? ','
                                                            : '.',
                                   *word);
    }
    return g_string_free(g_string_append(text, modifiers->str), FALSE);
}

static void fitted_clear(CtFitted *fitted)
{
    g_free(fitted->formula);
    g_ptr_array_unref(fitted->events);
    g_ptr_array_unref(fitted->caveats);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtFitted, fitted_clear)

static void release_fitted(void *fitted)
{
    fitted_clear(fitted);
}

static CtFitted fitted_start(const CtQuantity *quantity)
{
    return (CtFitted){quantity, NULL, ct_notes_new(), ct_notes_new()};
}

/* One that comes to a constant here, such as a width that this CPU does not reach, says nothing. */
static bool is_column(const CtFitted *fitted)
{
    return fitted->quantity->description && fitted->formula && fitted->events->len > 0;
}

static const CtFitted *find_earlier(const CtFitting *fitting, const char *name)
{
    int index = ct_analysis_find(fitting->analysis, fitting->quantities->len, name);
    return index < 0 ? NULL : &g_array_index(fitting->quantities, CtFitted, index);
}

static bool append_event(const CtFitting *fitting, const CtFitContext *context, const char *event,
                         GString *text, CtFitted *fitted)
{
    const char *name = context ? context->find(event, context->data) : NULL;
    if (!name) {
        if (!ct_is_time_part(event))
            ct_notes_add(fitting->absent, "%s", event);
        return false;
    }
    g_string_append_printf(text, strpbrk(name, "/, ") ? "'%s'" : "%s", name);
    g_hash_table_insert(fitting->spellings, g_strdup(name), g_strdup(event));
    ct_notes_add(fitted->events, "%s", name);
    return true;
}

static bool is_one_token(const char *text)
{
    g_autoptr(GString) word = g_string_new(NULL);
    CtToken token = {.end = text, .text = word};
    ct_token_advance(&token, NULL);
    return !*token.end;
}

static bool append_name(const CtFitting *fitting, const CtFitContext *context, const char *name,
                        GString *text, CtFitted *fitted)
{
    const CtFitted *earlier = find_earlier(fitting, name);
    g_autoptr(GString) meaning = g_string_new(NULL);
    if (earlier ? !earlier->formula : !append_event(fitting, context, name, meaning, fitted))
        return false;
    if (earlier) {
        g_string_assign(meaning, is_column(earlier) ? name : earlier->formula);
        ct_notes_extend(fitted->events, earlier->events);
        ct_notes_extend(fitted->caveats, earlier->caveats);
    }
    g_string_append_printf(text, is_one_token(meaning->str) ? "%s" : "(%s)", meaning->str);
    return true;
}

static bool is_input(const CtFormula *formula, const CtToken *token)
{
    for (unsigned i = 0; i < ct_formula_input_count(formula); i++) {
        const CtFormulaInput *input = ct_formula_input(formula, i);
        if (input->kind == CT_INPUT_NAME && g_str_equal(input->name, token->text->str))
            return !g_str_equal(input->name, "duration_time");
    }
    return false;
}

static bool append_formula(const CtFitting *fitting, const CtFitContext *context, const char *source,
                           GString *text, CtFitted *fitted)
{
    g_autoptr(CtFormula) formula = ct_formula_parse(source, NULL, NULL);
    g_autoptr(GString) word = g_string_new(NULL);
    CtToken token = {.end = source, .text = word};
    /* Nesting can double a formula at each level, so this has to stop somewhere. */
    while (text->len <= CT_LONGEST_FITTED_FORMULA) {
        const char *done = token.end;
        ct_token_advance(&token, NULL);
        if (token.kind == CT_TOKEN_END)
            break;
        g_string_append_len(text, done, token.start - done);
        if (!is_input(formula, &token))
            g_string_append_len(text, token.start, token.end - token.start);
        else if (!append_name(fitting, context, word->str, text, fitted))
            return false;
    }
    g_string_truncate(text, CT_LONGEST_FITTED_FORMULA + 2);
    return true;
}

static bool is_meant_for(const CtChoice *choice, const CtFitContext *context)
{
    const CtModel *model = context->model;
    bool is_small = context->core_type && !g_str_equal(context->core_type, "cpu_core");
    g_autofree char *name =
        model ? g_strconcat(model->name, is_small ? "/" : NULL, context->core_type, NULL) : NULL;
    for (char **pattern = choice->cpus; pattern && *pattern; pattern++)
        if ((context->has_smt && g_str_equal(*pattern, "smt")) ||
            (model && (ct_text_matches(*pattern, name) || g_str_equal(*pattern, model->vendor))))
            return true;
    return !choice->cpus;
}

static void fit_quantity(CtFitting *fitting, const CtFitContext *context, const CtQuantity *quantity)
{
    bool is_needless = quantity->unless && find_earlier(fitting, quantity->unless)->formula;
    bool is_wanted = !is_needless && (!quantity->needs || find_earlier(fitting, quantity->needs)->formula);
    CtFitted fitted = fitted_start(quantity);
    for (guint i = 0; is_wanted && !fitted.formula && i < quantity->choices->len; i++) {
        const CtChoice *choice = quantity->choices->pdata[i];
        g_autoptr(GString) text = g_string_new(NULL);
        g_ptr_array_set_size(fitted.events, 0);
        g_ptr_array_set_size(fitted.caveats, 0);
        if (!is_meant_for(choice, context) || !(choice->is_event ? append_event : append_formula)(
                                                  fitting, context, choice->text, text, &fitted))
            continue;
        bool is_wrapped = is_one_token(choice->text) && *text->str == '(';
        fitted.formula = is_wrapped ? g_strndup(text->str + 1, text->len - 2) : g_strdup(text->str);
        if (choice->caveat)
            ct_notes_add(fitted.caveats, "%s", choice->caveat);
    }
    if (quantity->description && !fitted.formula && !quantity->is_optional && !is_needless)
        ct_notes_add(fitting->lacking, "%s", quantity->name);
    g_array_append_val(fitting->quantities, fitted);
}

CtFitting *ct_fitting_new(const CtAnalysis *analysis, const CtFitContext *context)
{
    CtFitting *fitting = g_new(CtFitting, 1);
    *fitting = (CtFitting){
        .analysis = analysis,
        .quantities = g_array_new(FALSE, FALSE, sizeof(CtFitted)),
        .columns = g_ptr_array_new(),
        .lacking = ct_notes_new(),
        .absent = ct_notes_new(),
        .events = ct_notes_new(),
        .caveats = ct_notes_new(),
        .spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    g_array_set_clear_func(fitting->quantities, release_fitted);
    for (guint i = 0; i < analysis->quantities->len; i++) {
        if (i == analysis->shared)
            g_ptr_array_set_size(fitting->absent, 0);
        fit_quantity(fitting, context, analysis->quantities->pdata[i]);
    }
    for (guint i = 0; i < fitting->quantities->len; i++) {
        CtFitted *fitted = &g_array_index(fitting->quantities, CtFitted, i);
        if (!is_column(fitted))
            continue;
        g_ptr_array_add(fitting->columns, fitted);
        ct_notes_extend(fitting->events, fitted->events);
        ct_notes_extend(fitting->caveats, fitted->caveats);
    }
    return fitting;
}

void ct_fitting_free(CtFitting *fitting)
{
    g_array_unref(fitting->quantities);
    g_ptr_array_unref(fitting->columns);
    g_ptr_array_unref(fitting->lacking);
    g_ptr_array_unref(fitting->absent);
    g_ptr_array_unref(fitting->events);
    g_ptr_array_unref(fitting->caveats);
    g_hash_table_unref(fitting->spellings);
    g_free(fitting);
}

char *ct_fitting_expand(const CtFitting *fitting, const char *formula)
{
    g_auto(CtFitted) unused = fitted_start(NULL);
    GString *text = g_string_new(NULL);
    return g_string_free(text, !append_formula(fitting, NULL, formula, text, &unused));
}

char *ct_fitting_describe_gap(const CtFitting *fitting)
{
    g_autofree char *list = ct_text_list(fitting->lacking, LISTED_COLUMNS);
    return *list ? g_strdup_printf("the analysis %s leaves out %s", fitting->analysis->name, list) : NULL;
}

char *ct_fitting_describe_absent(const CtFitting *fitting)
{
    return ct_text_list(fitting->absent, LISTED_EVENTS);
}

bool ct_fitting_uses_time_parts(const CtFitting *fitting)
{
    for (guint i = 0; i < fitting->events->len; i++)
        if (ct_is_time_part(fitting->events->pdata[i]))
            return true;
    return false;
}
