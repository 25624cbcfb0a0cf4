#include "import/perf_events.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "events/generic.h"
#include "events/spec.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

bool ct_perf_event_is_sampled(const CtPerfEvent *event, CtWriter *writer)
{
    static const char *const tracers[] = {"intel_pt/", "intel_bts/", "cs_etm/", "arm_spe"};
    for (size_t i = 0; event->name && i < G_N_ELEMENTS(tracers); i++) {
        if (g_str_has_prefix(event->name, tracers[i])) {
            ct_writer_add_note(writer,
                               "%s is a hardware trace, and is left out. 'perf inject --itrace' turns one "
                               "into samples.",
                               event->name);
            return false;
        }
    }
    return !is_software(&event->attr, PERF_COUNT_SW_DUMMY);
}

static CtSkid skid_of(const struct perf_event_attr *attr, CtArch arch)
{
    if (attr->type == PERF_TYPE_BREAKPOINT) /* x86 reports an access after it; Arm, before */
        return arch == CT_ARCH_X86_64 && attr->bp_type != HW_BREAKPOINT_X ? CT_SKID_NEXT : CT_SKID_NONE;
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return ct_event_is_timer(attr) ? CT_SKID_NEXT : CT_SKID_NONE;
    return ct_core_event_skid(attr);
}

static char *encoding_of(const struct perf_event_attr *attr)
{
    static const char *const types[] = {"hardware", "software", "tracepoint",
                                        "hw_cache", "cpu",      "breakpoint"};
    g_autofree char *pmu =
        attr->type < G_N_ELEMENTS(types) ? g_strdup(types[attr->type]) : g_strdup_printf("pmu%u", attr->type);
    const char *privilege = "";
    if (attr->exclude_user != attr->exclude_kernel)
        privilege = attr->exclude_kernel ? "u" : "k";
    return g_strdup_printf("%s/config=0x%" PRIx64 "/%s%.*s", pmu, (uint64_t)attr->config, privilege,
                           (int)attr->precise_ip, "ppp");
}

/* For a file without names: an old pipe, or one that has lost its end. */
static char *invent_name(const struct perf_event_attr *attr, const char *encoding)
{
    const char *modifiers = strrchr(encoding, '/') + 1;
    for (const CtGenericEvent *generic = ct_generic_events(); generic->name; generic++)
        if (generic->type == attr->type && generic->config == attr->config)
            return g_strconcat(generic->name, *modifiers ? ":" : "", modifiers, NULL);
    return g_strdup(encoding);
}

CtEvent ct_perf_event_describe(const CtPerfEvent *event, CtArch arch, GStringChunk *strings)
{
    const struct perf_event_attr *attr = &event->attr;
    g_autofree char *encoding = encoding_of(attr);
    g_autofree char *name = g_strdup(event->name) ?: invent_name(attr, encoding);
    bool reads_counter = attr->sample_type & PERF_SAMPLE_READ;
    return (CtEvent){
        .name = g_string_chunk_insert(strings, name),
        .encoding = g_string_chunk_insert(strings, encoding),
        .unit = ct_event_is_timer(attr) ? "ns" : "events",
        .scale = 1,
        .method = CT_METHOD_SAMPLED,
        .skid = skid_of(attr, arch),
        .period = attr->freq || reads_counter ? 0 : attr->sample_period,
        .frequency = attr->freq ? attr->sample_freq : 0,
        .coverage = 1,
    };
}

const char *ct_distinct_event_name(const char *name, GHashTable *taken, CtWriter *writer)
{
    guint uses = GPOINTER_TO_UINT(g_hash_table_lookup(taken, name)) + 1;
    g_hash_table_insert(taken, g_strdup(name), GUINT_TO_POINTER(uses));
    void *kept;
    g_hash_table_lookup_extended(taken, name, &kept, NULL);
    if (uses == 1)
        return kept;
    if (uses == 2)
        ct_writer_add_note(writer, "%s was measured more than once. The later ones are %s#2 and so on.", name,
                           name);
    g_autofree char *numbered = g_strdup_printf("%s#%u", name, uses);
    return ct_distinct_event_name(numbered, taken, writer);
}
