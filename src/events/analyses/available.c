#include "events/analyses/available.h"

#include <string.h>

#include "events/analyses/select.h"
#include "events/catalogue/catalogue.h"
#include "events/syntax/name.h"

typedef struct {
    const char *name;
    char *spelling;  /* for the resolver: its encoding if that was kept, or else its name */
    char *core_type; /* "cpu_atom", or "" */
    char *privilege; /* "u", or "" */
    char *identity;  /* without those two */
    char *code;      /* as ct_cpu_events_code gives it, once there is `cpu_events` */
} Held;

struct CtAvailableEvents {
    GArray *held;
    const char *time;
    CtCatalogue *catalogue;
    const CtModel *model;    /* or NULL */
    CtCpuEvents *cpu_events; /* NULL until a name has been sought in vain */
    bool has_smt;
    /* Dividing one core type's or privilege level's event by another's would mean nothing, so a fitting keeps
     * to those that are like this one. */
    const Held *like;
};

static void held_clear(Held *held)
{
    g_free(held->spelling);
    g_free(held->core_type);
    g_free(held->privilege);
    g_free(held->identity);
    g_free(held->code);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Held, held_clear)

static void release_held(void *held)
{
    held_clear(held);
}

static Held read_name(const char *text)
{
    g_auto(CtEventName) name = ct_event_name_read(text);
    bool is_typed = g_str_has_prefix(name.pmu, "cpu_");
    g_auto(GStrv) words = g_strsplit_set(name.identity + (is_typed ? strlen(name.pmu) : 0), "/,", -1);
    GString *identity = g_string_new(NULL), *privilege = g_string_new(NULL);
    for (guint i = 0; words[i]; i++)
        if (*words[i])
            g_string_append_printf(i >= 2 && !words[i][1] ? privilege : identity, "%s,", words[i]);
    return (Held){text, NULL, g_strdup(is_typed ? name.pmu : ""), g_string_free(privilege, FALSE),
                  g_string_free(identity, FALSE)};
}

static const char *choose_time(const GArray *events)
{
    static const char *const clocks[] = {"cpu-clock", "task-clock", "cycles"};
    for (size_t c = 0; c < G_N_ELEMENTS(clocks); c++) {
        g_auto(Held) clock = read_name(clocks[c]);
        for (guint i = 0; i < events->len; i++) {
            const CtMeasuredEvent *event = &g_array_index(events, CtMeasuredEvent, i);
            g_auto(Held) held = read_name(event->name);
            if (event->is_profile && g_str_equal(held.identity, clock.identity))
                return event->name;
        }
    }
    return NULL;
}

/* A CPU that the user names must be known. The run's own need not be. */
static bool find_model(CtAvailableEvents *available, const char *cpu, const char *cpu_id, GError **error)
{
    available->catalogue = ct_catalogue_open(error);
    if (!available->catalogue)
        return false;
    if (cpu) {
        available->model = ct_catalogue_model(available->catalogue, cpu, error);
        return available->model != NULL;
    }
    if (*cpu_id)
        available->model = ct_catalogue_model(available->catalogue, cpu_id, NULL);
    return true;
}

CtAvailableEvents *ct_available_events_new(const CtMeasuredEvents *measured, GError **error)
{
    g_autoptr(CtAvailableEvents) available = g_new0(CtAvailableEvents, 1);
    available->held = g_array_new(FALSE, FALSE, sizeof(Held));
    g_array_set_clear_func(available->held, release_held);
    if (!find_model(available, measured->cpu, measured->cpu_id, error))
        return NULL;
    available->has_smt = strstr(measured->literals, "smt_on=1");
    for (guint i = 0; i < measured->events->len; i++) {
        const CtMeasuredEvent *event = &g_array_index(measured->events, CtMeasuredEvent, i);
        Held held = read_name(event->name);
        held.spelling = g_strdup(*event->encoding ? event->encoding : event->name);
        g_array_append_val(available->held, held);
    }
    available->time = choose_time(measured->events);
    return g_steal_pointer(&available);
}

void ct_available_events_free(CtAvailableEvents *available)
{
    g_array_unref(available->held);
    g_clear_pointer(&available->cpu_events, ct_cpu_events_free);
    g_clear_pointer(&available->catalogue, ct_catalogue_free);
    g_free(available);
}

static bool are_alike(const Held *one, const Held *other)
{
    return g_str_equal(one->core_type, other->core_type) && g_str_equal(one->privilege, other->privilege);
}

/* The caller frees it. */
static char *code_of(CtAvailableEvents *available, const char *event)
{
    if (!available->cpu_events && available->model) {
        available->cpu_events = ct_cpu_events_new(available->model->name, NULL, false, NULL);
        for (guint i = 0; available->cpu_events && i < available->held->len; i++) {
            Held *held = &g_array_index(available->held, Held, i);
            held->code = ct_cpu_events_code(available->cpu_events, held->spelling);
        }
    }
    const char *type = available->like->core_type;
    g_autofree char *typed = *type ? ct_event_on_core_type(event, type) : g_strdup(event);
    return available->cpu_events ? ct_cpu_events_code(available->cpu_events, typed) : NULL;
}

static const Held *find_held(const CtAvailableEvents *available, const char *identity, const char *code)
{
    for (guint i = 0; i < available->held->len; i++) {
        const Held *held = &g_array_index(available->held, Held, i);
        if (are_alike(held, available->like) &&
            (g_str_equal(held->identity, identity) || (code && g_strcmp0(held->code, code) == 0)))
            return held;
    }
    return NULL;
}

/* Two names may have one identity: to perf, l2-misses and llc-misses are the same. */
static const Held *find_named(const CtAvailableEvents *available, const char *name)
{
    for (guint i = 0; i < available->held->len; i++) {
        const Held *held = &g_array_index(available->held, Held, i);
        if (are_alike(held, available->like) && g_str_equal(held->name, name))
            return held;
    }
    return NULL;
}

static const char *find_event(const char *event, void *data)
{
    CtAvailableEvents *available = data;
    if (ct_is_time_part(event))
        return available->time ? event : NULL;
    g_auto(Held) wanted = read_name(event);
    /* A user's analysis may itself name a privilege level or a core type. */
    const Held *usual = available->like;
    available->like = *wanted.privilege || *wanted.core_type ? &wanted : usual;
    const Held *held = find_named(available, event) ?: find_held(available, wanted.identity, NULL);
    g_autofree char *code = held ? NULL : code_of(available, event);
    held = held ?: find_held(available, wanted.identity, code);
    available->like = usual;
    return held ? held->name : NULL;
}

static CtFitting *fit_like(CtAvailableEvents *available, const CtAnalysis *analysis, const Held *like)
{
    available->like = like;
    CtFitContext context = {available->model, *like->core_type ? like->core_type : NULL, available->has_smt,
                            find_event, available};
    return ct_fitting_new(analysis, &context);
}

CtFitting *ct_available_events_fit(CtAvailableEvents *available, const CtAnalysis *analysis,
                                   const char *core_type)
{
    const Held plain = {.core_type = (char *)(core_type ?: ""), .privilege = ""};
    CtFitting *best = fit_like(available, analysis, &plain);
    for (guint i = 0; i < available->held->len; i++) {
        const Held *held = &g_array_index(available->held, Held, i);
        bool is_new = !are_alike(held, &plain) && (!core_type || g_str_equal(held->core_type, core_type));
        for (guint earlier = 0; is_new && earlier < i; earlier++)
            is_new = !are_alike(held, &g_array_index(available->held, Held, earlier));
        if (!is_new)
            continue;
        CtFitting *other = fit_like(available, analysis, held);
        bool is_better = other->events->len > best->events->len;
        ct_fitting_free(is_better ? best : other);
        best = is_better ? other : best;
    }
    available->like = NULL;
    return best;
}

const char *ct_available_events_time(const CtAvailableEvents *available)
{
    return available->time;
}

bool ct_available_events_know_cpu(const CtAvailableEvents *available)
{
    return available->model != NULL;
}
