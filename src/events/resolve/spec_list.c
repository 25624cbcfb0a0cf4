#include "events/resolve/spec_list.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/error.h"
#include "events/resolve/resolve.h"
#include "events/spec.h"

static void spec_free(void *data)
{
    CtEventSpec *spec = data;
    g_free(spec->name);
    g_free(spec->pmu);
    g_free(spec->encoding);
    g_free(spec->unit);
    g_free(spec->note);
    g_clear_pointer(&spec->cpus, g_array_unref);
    g_free(spec);
}

static CtEventSpec *spec_copy(const CtEventSpec *spec, GArray *cpus)
{
    CtEventSpec *copy = g_memdup2(spec, sizeof *spec);
    copy->name = g_strdup(spec->name);
    copy->pmu = g_strdup(spec->pmu);
    copy->note = g_strdup(spec->note);
    copy->unit = g_strdup(spec->unit);
    copy->cpus = cpus ? g_array_ref(cpus) : NULL;
    return copy;
}

static CtSkid skid_of(const CtEventSpec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    if (spec->is_core)
        return ct_core_event_skid(attr);
#ifdef __x86_64__
    /* x86 reports a data breakpoint after the access; Arm reports it before. */
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type != HW_BREAKPOINT_X)
        return CT_SKID_NEXT;
#endif
    return ct_event_is_timer(attr) ? CT_SKID_NEXT : CT_SKID_NONE;
}

static void append_modifiers(GString *text, const CtEventSpec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    const struct {
        bool given;
        char letter;
    } modifiers[] = {
        {spec->has_privilege && !attr->exclude_user, 'u'},
        {spec->has_privilege && !attr->exclude_kernel, 'k'},
        {spec->has_privilege && !attr->exclude_hv, 'h'},
        {attr->exclude_idle, 'I'},
        {attr->exclude_host, 'G'},
        {attr->exclude_guest, 'H'},
        {attr->precise_ip >= 1, 'p'},
        {attr->precise_ip >= 2, 'p'},
        {attr->precise_ip >= 3, 'p'},
        {attr->pinned, 'D'},
        {attr->exclusive, 'e'},
    };
    bool needs_colon = !g_str_has_suffix(text->str, "/");
    for (size_t i = 0; i < G_N_ELEMENTS(modifiers); i++) {
        if (modifiers[i].given) {
            g_string_append_printf(text, "%s%c", needs_colon ? ":" : "", modifiers[i].letter);
            needs_colon = false;
        }
    }
}

static char *encoding_of(const CtEventSpec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    GString *text = g_string_new(NULL);
    if (attr->type == PERF_TYPE_BREAKPOINT) {
        g_string_printf(text, "mem:0x%llx/%llu:%s%s%s", attr->bp_addr, attr->bp_len,
                        attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                        attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
                        attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    } else if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) {
        g_string_printf(text, "%" PRIu32 ":0x%llx", attr->type, attr->config);
    } else {
        g_string_printf(text, "%s/config=0x%llx", spec->pmu, attr->config);
        if (attr->config1)
            g_string_append_printf(text, ",config1=0x%llx", attr->config1);
        if (attr->config2)
            g_string_append_printf(text, ",config2=0x%llx", attr->config2);
        g_string_append_c(text, '/');
    }
    append_modifiers(text, spec);
    return g_string_free(text, FALSE);
}

static void finish(CtEventSpec *spec, bool follows_leader)
{
    /* The kernel takes these from a group's leader only. */
    if (follows_leader)
        spec->attr.pinned = spec->attr.exclusive = 0;
    if (!spec->unit)
        spec->unit = g_strdup(ct_event_is_timer(&spec->attr) ? "ns" : "events");
    spec->is_occasional = spec->attr.type == PERF_TYPE_TRACEPOINT || spec->attr.type == PERF_TYPE_BREAKPOINT;
    spec->skid = skid_of(spec);
    spec->encoding = encoding_of(spec);
}

/* The first member on each of the PMUs that have counters of their own. */
static GPtrArray *first_on_each_pmu(CtEventSpec *const *members, unsigned count)
{
    GPtrArray *firsts = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < count; i++)
        if ((members[i]->is_core || members[i]->is_uncore) && g_hash_table_add(seen, members[i]->pmu))
            g_ptr_array_add(firsts, members[i]);
    return firsts;
}

/* The kernel schedules a group on one PMU, so braces round a hybrid CPU's events or an uncore's make a group
 * for each core type or box. Software events join every core type's group, on its CPUs. */
static bool add_groups(CtEventSpec *const *members, unsigned count, unsigned *groups, GPtrArray *specs,
                       GError **error)
{
    g_autoptr(GPtrArray) firsts = first_on_each_pmu(members, count);
    for (unsigned i = 1; i < count; i++)
        if (members[i]->is_uncore != members[0]->is_uncore)
            return ct_fail(
                error, CT_ERROR_USAGE,
                "'%s' and '%s' cannot be in one group: an uncore event counts for a whole socket, on "
                "counters of its own. Take it out of the braces.",
                members[0]->name, members[i]->name);
    for (unsigned part = 0; part < MAX(firsts->len, 1); part++) {
        const CtEventSpec *first = firsts->len ? firsts->pdata[part] : members[0];
        ++*groups;
        for (unsigned i = 0; i < count; i++) {
            if ((members[i]->is_core || members[i]->is_uncore) && !g_str_equal(members[i]->pmu, first->pmu))
                continue;
            CtEventSpec *member = spec_copy(members[i], first->cpus);
            member->group = *groups;
            g_ptr_array_add(specs, member);
        }
    }
    return true;
}

static GPtrArray *regroup(const GPtrArray *typed, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(spec_free);
    CtEventSpec *const *all = (CtEventSpec *const *)typed->pdata;
    unsigned groups = 0;
    for (unsigned start = 0, end; start < typed->len; start = end) {
        for (end = start + 1; all[start]->group && end < typed->len && all[end]->group == all[start]->group;)
            end++;
        if (!all[start]->group)
            g_ptr_array_add(specs, spec_copy(all[start], all[start]->cpus));
        else if (!add_groups(all + start, end - start, &groups, specs, error))
            return NULL;
    }
    return g_steal_pointer(&specs);
}

GPtrArray *ct_event_specs_parse(const char *const *lists, GError **error)
{
    return ct_event_specs_parse_for(NULL, lists, error);
}

GPtrArray *ct_event_specs_parse_for(const char *cpu, const char *const *lists, GError **error)
{
    g_autoptr(GPtrArray) requests = ct_event_requests_parse(lists, error);
    if (!requests)
        return NULL;
    g_autoptr(CtResolver) resolver = ct_resolver_new(cpu, error);
    if (!resolver)
        return NULL;
    g_autoptr(GPtrArray) typed = g_ptr_array_new_with_free_func(spec_free);
    for (unsigned i = 0; i < requests->len; i++) {
        const CtEventRequest *request = requests->pdata[i];
        if (!ct_resolve(resolver, request, typed, error))
            return NULL;
    }
    GPtrArray *specs = regroup(typed, error);
    for (unsigned i = 0; specs && i < specs->len; i++) {
        CtEventSpec *spec = specs->pdata[i];
        finish(spec, i > 0 && spec->group && spec->group == ((CtEventSpec *)specs->pdata[i - 1])->group);
    }
    return specs;
}

GPtrArray *ct_event_specs_probe(CtResolver *resolver, const char *event)
{
    g_autoptr(GPtrArray) requests = ct_event_requests_parse((const char *[]){event, NULL}, NULL);
    GPtrArray *specs = g_ptr_array_new_with_free_func(spec_free);
    if (requests && requests->len == 1 && !ct_resolver_probe(resolver, requests->pdata[0], specs))
        g_ptr_array_set_size(specs, 0);
    return specs;
}
