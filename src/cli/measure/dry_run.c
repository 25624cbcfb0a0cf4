#include "cli/measure/dry_run.h"

#include "base/notes.h"
#include "cli/options/view_options.h"
#include "collect/count/counter_fds.h"
#include "collect/os/cpus.h"

enum {
    RUN,
    GROUP,
    EVENT,
    ENCODING,
    HOW,
    CPUS,
    PMU,
    TYPE,
    CONFIG,
    CONFIG1,
    UNIT,
    SCALE,
    HEADING_COUNT
};

static const CtLabelHeading headings[HEADING_COUNT] = {
    [RUN] = {"run"},
    [GROUP] = {"group"},
    [EVENT] = {"event"},
    [ENCODING] = {"encoding"},
    [HOW] = {"how"},
    [CPUS] = {"cpus"},
    [PMU] = {"pmu", .not_in_text = true},
    [TYPE] = {"type", .not_in_text = true},
    [CONFIG] = {"config", .not_in_text = true},
    [CONFIG1] = {"config1", .not_in_text = true},
    [UNIT] = {"unit", .not_in_text = true},
    [SCALE] = {"scale", .not_in_text = true},
};

static char *describe_method(const CtSamplePlan *plan, const CtEventSpec *spec)
{
    for (size_t i = 1; plan && i < plan->stream_count; i++) {
        const CtStream *stream = &plan->streams[i];
        if (stream->spec == spec)
            return g_strdup_printf(stream->attr.freq ? "sampled at %s Hz%s" : "sampled every %s%s",
                                   ct_format_number(stream->attr.sample_period, CT_NUMBERS_GROUPED).text,
                                   spec->sought_precision ? ", precisely if it can be" : "");
    }
    return g_strdup("counted");
}

static char *describe_cpus(const CtDryRun *run, const CtEventSpec *spec)
{
    if (run->cpu)
        return g_strdup(spec->is_uncore ? "one a socket, each box" : "any");
    g_autoptr(GArray) cpus = ct_counter_fd_cpus(spec, run->target, run->per_cpu);
    return cpus ? ct_cpus_text(cpus) : g_strdup("any");
}

static void add_row(const CtDryRun *run, guint pass, const CtEventSpec *spec, CtTable *table)
{
    g_autofree char *method = describe_method(run->plans ? run->plans->pdata[pass] : NULL, spec);
    g_autofree char *cpus = describe_cpus(run, spec);
    CtLabel *labels = ct_table_add_row(table)->labels;
    labels[RUN] = ct_label_integer(pass + 1);
    if (spec->group)
        labels[GROUP] = ct_label_integer(spec->group);
    labels[EVENT] = ct_table_text(table, spec->name);
    labels[ENCODING] = ct_table_text(table, spec->encoding);
    labels[HOW] = ct_table_text(table, method);
    labels[CPUS] = ct_table_text(table, cpus);
    labels[PMU] = ct_table_text(table, spec->pmu);
    if (!run->cpu || spec->attr.type < PERF_TYPE_MAX) /* the kernel numbers the rest as it boots */
        labels[TYPE] = ct_label_integer(spec->attr.type);
    labels[CONFIG] = (CtLabel){CT_LABEL_HEX, .integer = (int64_t)spec->attr.config};
    labels[CONFIG1] = (CtLabel){CT_LABEL_HEX, .integer = (int64_t)spec->attr.config1};
    labels[UNIT] = ct_table_text(table, spec->unit);
    labels[SCALE] = (CtLabel){CT_LABEL_REAL, .real = spec->scale};
}

static char *title_of(const CtDryRun *run)
{
    const CtTarget *target = run->target;
    bool has_target = target->command || target->kind != CT_TARGET_COMMAND;
    g_autofree char *description = has_target ? ct_target_describe(target) : g_strdup("a command");
    GString *title = g_string_new(NULL);
    g_string_printf(title, "clocktick: would %s %s", run->verb, description);
    if (run->path)
        g_string_append_printf(title, " to %s", run->path);
    if (run->cpu)
        g_string_append_printf(title, " on %s", run->cpu);
    const CtSamplePlan *plan = run->plans ? run->plans->pdata[0] : NULL;
    if (plan && plan->stack_size > 0)
        g_string_append(title, ", with call stacks");
    g_string_append_printf(title, ", in %u run%s:", run->passes->len, run->passes->len == 1 ? "" : "s");
    return g_string_free(title, false);
}

void ct_dry_run_print(const CtDryRun *run, const CtStyle *style, const GPtrArray *notes)
{
    g_autoptr(CtTable) table = ct_table_new();
    for (int i = 0; i < HEADING_COUNT; i++)
        ct_table_add_heading(table, &headings[i]);
    for (guint pass = 0; pass < run->passes->len; pass++) {
        const GPtrArray *specs = run->passes->pdata[pass];
        for (guint i = 0; i < specs->len; i++)
            add_row(run, pass, specs->pdata[i], table);
    }
    g_ptr_array_add(table->title, title_of(run));
    ct_notes_extend(table->notes, notes);
    CtStyle whole = {.format = style->format, .colour = style->colour};
    ct_view_print(table, &whole, stderr);
}
