#include "events/kernel_tables/json_entry.h"

#include <inttypes.h>
#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "events/models/pmu_formats.h"
#include "formula/formula.h"

/* The members that become terms, under the names that sysfs gives their fields. */
static const char *const fields[][2] = {
    {"UMask", "umask"},           {"CounterMask", "cmask"},       {"Invert", "inv"},
    {"EdgeDetect", "edge"},       {"AnyThread", "any"},           {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},        {"NodeType", "type"},           {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"}, {"EnAllSlices", "enallslices"}, {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
};

/* Intel's extra registers, by their addresses. */
static const struct {
    uint64_t address;
    const char *field;
} registers[] = {{0x1a6, "offcore_rsp"}, {0x1a7, "offcore_rsp"}, {0x3f6, "ldlat"}, {0x3f7, "frontend"}};

static const char *text_of(const json_t *record, const char *member)
{
    return json_string_value(json_object_get(record, member));
}

const char *ct_json_entry_name(const json_t *record)
{
    return text_of(record, "EventName") ?: text_of(record, "MetricName") ?: text_of(record, "ArchStdEvent");
}

/* An absent member is 0. Of a list such as "0xB7, 0xBB", the kernel wants the first. */
static bool read_number(const json_t *record, const char *member, uint64_t *number, GError **error)
{
    const json_t *value = json_object_get(record, member);
    *number = json_integer_value(value);
    if (!value || (json_is_integer(value) && json_integer_value(value) >= 0))
        return true;
    const char *text = json_string_value(value) ?: "";
    g_autofree char *first = g_strstrip(g_strndup(text, strcspn(text, ",")));
    bool is_hex = g_ascii_strncasecmp(first, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(first + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0, G_MAXUINT64, number,
                                      NULL) ||
           ct_fail(error, CT_ERROR_INPUT, "%s is '%.40s', which is not a number", member, text);
}

static bool append_register(const json_t *record, GString *terms, GError **error)
{
    uint64_t address, value;
    if (!read_number(record, "MSRIndex", &address, error) || !read_number(record, "MSRValue", &value, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++) {
        if (registers[i].address == address) {
            g_string_append_printf(terms, ",%s=0x%" PRIx64, registers[i].field, value);
            return true;
        }
    }
    /* A newer kernel's register: the event is listed, and refused by name if it is used. */
    if (address)
        g_string_append_printf(terms, ",msr_%" PRIx64 "=0x%" PRIx64, address, value);
    return true;
}

/* The member that holds the event's code, and the term that it becomes. */
static const char *const *code_member(const json_t *record)
{
    static const char *const members[][2] = {
        {"ConfigCode", "config"}, {"EventidCode", "eventid"}, {"EventCode", "event"}};
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(members) && !json_object_get(record, members[i][0]))
        i++;
    return members[i];
}

static bool append_terms(const json_t *record, GString *terms, GError **error)
{
    const char *const *code = code_member(record);
    uint64_t number, extension;
    if (!read_number(record, code[0], &number, error) || !read_number(record, "ExtSel", &extension, error))
        return false;
    g_string_printf(terms, "%s=0x%" PRIx64, code[1], number | extension << 8);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!read_number(record, fields[i][0], &number, error))
            return false;
        if (number)
            g_string_append_printf(terms, ",%s=0x%" PRIx64, fields[i][1], number);
    }
    if (text_of(record, "Filter"))
        g_string_append_printf(terms, ",%s", text_of(record, "Filter"));
    return append_register(record, terms, error);
}

static bool add_event(const json_t *record, CtEntry entry, GKeyFile *pmus, GPtrArray *entries, GError **error)
{
    g_autoptr(GString) terms = g_string_new(NULL);
    uint64_t pebs, deprecated;
    if (!append_terms(record, terms, error) || !read_number(record, "PEBS", &pebs, error) ||
        !read_number(record, "Deprecated", &deprecated, error) ||
        !read_number(record, "SampleAfterValue", &entry.period, error))
        return false;
    bool is_fixed = !json_object_get(record, "EventCode") || g_str_has_prefix(entry.counters ?: "", "Fixed");
    g_autofree char *fixed = is_fixed ? ct_data_value(pmus, "fixed", entry.name) : NULL;
    entry.definition = fixed ?: terms->str;
    entry.precision = MIN(pebs, CT_PRECISION_REQUIRED);
    entry.is_obsolete = deprecated;
    ct_entries_add(entries, &entry);
    return true;
}

static bool add_metric(const json_t *record, CtEntry entry, GPtrArray *entries, GError **error)
{
    entry.is_metric = true;
    entry.definition = text_of(record, "MetricExpr") ?: "";
    entry.threshold = text_of(record, "MetricThreshold");
    g_autoptr(CtFormula) formula = ct_formula_parse(entry.definition, NULL, error);
    if (formula)
        ct_entries_add(entries, &entry);
    return formula != NULL;
}

/* Arm's tables refer to the architecture's standard events, and may change any member. */
static json_t *complete(json_t *record, GHashTable *standard, GError **error)
{
    const char *name = text_of(record, "ArchStdEvent");
    if (!name)
        return json_incref(record);
    g_autofree char *key = ct_name_key(name);
    json_t *whole = json_copy(g_hash_table_lookup(standard, key));
    if (whole)
        json_object_update(whole, record);
    else
        ct_fail(error, CT_ERROR_INPUT, "the architecture has no such standard event");
    return whole;
}

bool ct_json_entry_convert(json_t *record, GHashTable *standard, GKeyFile *pmus, GPtrArray *entries,
                           GError **error)
{
    if (!json_is_object(record))
        return ct_fail(error, CT_ERROR_INPUT, "it is not an object");
    g_autoptr(json_t) whole = complete(record, standard, error);
    if (!whole)
        return false;
    const char *name = ct_json_entry_name(whole);
    if (!name || !*name)
        return !(json_object_get(whole, "EventName") || json_object_get(whole, "EventCode") ||
                 json_object_get(whole, "MetricExpr")) ||
               ct_fail(error, CT_ERROR_INPUT, "it has no name");
    g_autofree char *pmu = ct_pmu_formats_pmu_of_unit(pmus, text_of(whole, "Unit") ?: "core");
    const char *brief = text_of(whole, "BriefDescription");
    const char *full = text_of(whole, "PublicDescription");
    CtEntry entry = {
        .name = name,
        .pmu = pmu,
        .description = brief ?: full,
        .details = brief && g_strcmp0(brief, full) != 0 ? full : NULL,
        .counters = text_of(whole, "Counter"),
        .errata = text_of(whole, "Errata"),
        .scale_unit = text_of(whole, "ScaleUnit"),
    };
    /* A few objects are both. */
    bool is_event = text_of(whole, "EventName");
    if (is_event && !add_event(whole, entry, pmus, entries, error))
        return false;
    entry.name = text_of(whole, "MetricName") ?: name;
    return (is_event && !json_object_get(whole, "MetricExpr")) || add_metric(whole, entry, entries, error);
}
