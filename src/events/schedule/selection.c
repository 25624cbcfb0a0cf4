#include "events/schedule/selection.h"

#include "base/error.h"
#include "base/notes.h"
#include "events/resolve/spec_list.h"
#include "events/syntax/name.h"
#include "formula/formula.h"

static void release_array(void *array)
{
    g_ptr_array_unref(array);
}

CtSelection *ct_selection_new(const char *cpu)
{
    CtSelection *selection = g_new(CtSelection, 1);
    *selection = (CtSelection){
        .cpu = g_strdup(cpu),
        .specs = g_ptr_array_new(),
        .sets = g_ptr_array_new_with_free_func(release_array),
        .preferred_sets = g_ptr_array_new_with_free_func(release_array),
        .owners = g_ptr_array_new_with_free_func(release_array),
        .metric_names = ct_notes_new(),
    };
    return selection;
}

void ct_selection_free(CtSelection *selection)
{
    g_free(selection->cpu);
    g_ptr_array_unref(selection->specs);
    g_ptr_array_unref(selection->sets);
    g_ptr_array_unref(selection->preferred_sets);
    g_ptr_array_unref(selection->owners);
    g_ptr_array_unref(selection->metric_names);
    g_free(selection);
}

static const GPtrArray *parse(CtSelection *selection, const char *const *lists, GError **error)
{
    GPtrArray *specs = ct_event_specs_parse_for(selection->cpu, lists, error);
    if (!specs)
        return NULL;
    g_ptr_array_add(selection->owners, specs);
    unsigned earlier_groups = selection->groups;
    for (guint i = 0; i < specs->len; i++) {
        CtEventSpec *spec = specs->pdata[i];
        if (spec->group)
            selection->groups = spec->group += earlier_groups;
    }
    return specs;
}

/* Among the first `count` specs, in any spelling; or NULL. */
static char *find_name(const CtSelection *selection, guint count, const char *name)
{
    g_auto(CtEventName) wanted = ct_event_name_read(name);
    char *found = NULL;
    for (guint i = 0; i < count; i++) {
        const CtEventSpec *spec = selection->specs->pdata[i];
        if (g_str_equal(spec->name, name))
            return spec->name;
        g_auto(CtEventName) listed = ct_event_name_read(spec->name);
        if (!found && g_str_equal(listed.identity, wanted.identity))
            found = spec->name;
    }
    return found;
}

static void add_to_set(GPtrArray *set, char *name)
{
    if (!g_ptr_array_find_with_equal_func(set, name, g_str_equal, NULL))
        g_ptr_array_add(set, name);
}

static bool add_member(CtSelection *selection, GPtrArray *set, const char *event, GError **error)
{
    guint before = selection->specs->len;
    char *name = find_name(selection, before, event);
    if (name) {
        add_to_set(set, name);
        return true;
    }
    const GPtrArray *specs = parse(selection, (const char *[]){event, NULL}, error);
    for (guint i = 0; specs && i < specs->len; i++) {
        CtEventSpec *spec = specs->pdata[i];
        if (!(name = find_name(selection, before, spec->name))) {
            if (!g_str_equal(spec->name, event))
                g_clear_pointer(&spec->note, g_free); /* that it is a metric's is no news here */
            g_ptr_array_add(selection->specs, spec);
        }
        add_to_set(set, name ?: spec->name);
    }
    return specs != NULL;
}

/* The set goes first, because the others only lose accuracy if they are kept apart. */
static bool lead_fractions_with_slots(CtSelection *selection, GError **error)
{
    g_autoptr(GPtrArray) set = g_ptr_array_new();
    const char *pmu = NULL;
    bool has_slots = false;
    for (guint i = 0; i < selection->specs->len; i++) {
        const CtEventSpec *spec = selection->specs->pdata[i];
        if (ct_spec_is_slots_fraction(spec))
            pmu = spec->pmu;
        if (ct_spec_is_slots_fraction(spec) || (ct_spec_is_slots(spec) && !has_slots))
            add_to_set(set, spec->name);
        has_slots |= ct_spec_is_slots(spec);
    }
    if (!pmu)
        return true;
    g_autofree char *slots = g_strdup_printf("%s/config=%#x,name=slots/", pmu, CT_SLOTS_CONFIG);
    if (!has_slots && !add_member(selection, set, slots, error))
        return false;
    g_ptr_array_insert(selection->sets, 0, g_steal_pointer(&set));
    return true;
}

/* Events of one name make one column, which would then hold everything twice. */
static bool is_repeated(const CtSelection *selection, const CtEventSpec *spec)
{
    for (guint i = 0; i < selection->specs->len; i++) {
        const CtEventSpec *earlier = selection->specs->pdata[i];
        bool on_other_cpus = spec->cpus && earlier->cpus &&
                             g_array_index(spec->cpus, int, 0) != g_array_index(earlier->cpus, int, 0);
        if (g_ascii_strcasecmp(spec->name, earlier->name) == 0 && g_str_equal(spec->pmu, earlier->pmu) &&
            !on_other_cpus)
            return true;
    }
    return false;
}

bool ct_selection_add(CtSelection *selection, const char *const *lists, GError **error)
{
    const GPtrArray *specs = parse(selection, lists, error);
    for (guint i = 0; specs && i < specs->len; i++) {
        CtEventSpec *spec = specs->pdata[i];
        if (is_repeated(selection, spec))
            return ct_fail(error, CT_ERROR_USAGE,
                           "the event '%s' is given twice. Leave one out, or rename it with /name=OTHER/.",
                           spec->name);
        g_ptr_array_add(selection->specs, spec);
    }
    return specs && lead_fractions_with_slots(selection, error);
}

static bool add_members(CtSelection *selection, GPtrArray *set, const char *const *events, GError **error)
{
    for (; *events; events++)
        if (!add_member(selection, set, *events, error))
            return false;
    return true;
}

bool ct_selection_add_set(CtSelection *selection, const char *const *events, GError **error)
{
    GPtrArray *set = g_ptr_array_new();
    g_ptr_array_add(selection->sets, set);
    return add_members(selection, set, events, error) && lead_fractions_with_slots(selection, error);
}

bool ct_selection_add_preferred_set(CtSelection *selection, const char *const *events, GError **error)
{
    GPtrArray *set = g_ptr_array_new();
    g_ptr_array_add(selection->preferred_sets, set);
    return add_members(selection, set, events, error);
}

bool ct_selection_add_missing(CtSelection *selection, const char *const *events, GError **error)
{
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    return add_members(selection, unused, events, error);
}

static CtFormula *parse_formula(const CtSelection *selection, const char *text)
{
    g_autofree const char **names = g_new0(const char *, selection->specs->len + 1);
    for (guint i = 0; i < selection->specs->len; i++)
        names[i] = ((const CtEventSpec *)selection->specs->pdata[i])->name;
    return ct_formula_parse(text, names, NULL);
}

void ct_selection_add_metric(CtSelection *selection, const char *definition)
{
    const char *equals = strchr(definition, '=');
    g_autoptr(CtFormula) formula = equals ? parse_formula(selection, equals + 1) : NULL;
    GPtrArray *set = g_ptr_array_new();
    g_ptr_array_add(selection->sets, set);
    if (!equals)
        add_member(selection, set, definition, NULL);
    for (unsigned i = 0; formula && i < ct_formula_input_count(formula); i++) {
        const CtFormulaInput *input = ct_formula_input(formula, i);
        if (input->kind == CT_INPUT_NAME && !g_str_equal(input->name, "duration_time") &&
            !g_ptr_array_find_with_equal_func(selection->metric_names, input->name, g_str_equal, NULL))
            add_member(selection, set, input->name, NULL);
    }
    if (equals)
        g_ptr_array_add(selection->metric_names, g_strstrip(g_strndup(definition, equals - definition)));
    lead_fractions_with_slots(selection, NULL);
}
