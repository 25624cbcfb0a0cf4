#include "analysis/roofline/rows.h"

#include <math.h>

#include "base/brief_name.h"
#include "base/error.h"
#include "base/notes.h"
#include "result/simulated.h"

enum {
    LINE = 64,
    FEWEST_SAMPLES = 10,
    ENOUGH_SAMPLES = 60, /* as for any ratio */
};

/* Of the time that was chosen. */
static const double HOT_SHARE = 0.01;
static const double NOTABLE_SHARE = 0.1;

/* The columns that it reads. */
enum {
    TIME,
    FLOPS,
    LOADED,
    STORED,
    L1_MISSES,
    L2_MISSES,
    READ,
    WRITTEN,
    INPUT_COUNT
};

static const char *const input_names[INPUT_COUNT] = {
    "cpu-clock",       "flops",           "load-bytes",        "store-bytes",
    CT_L1_MISSES_NAME, CT_L2_MISSES_NAME, CT_MEMORY_READ_NAME, CT_MEMORY_WRITE_NAME,
};

/* Those that it makes, after TIME and FLOPS. */
enum {
    MEMORY_BYTES = FLOPS + 1,
    THREADS,
    GFLOPS,
    BANDWIDTH,
    INTENSITY,
    PERCENT_OF_BOUND,
    PERCENTS, /* one for each CtBound */
};

typedef struct {
    CtRoofline *roofline;
    const CtTable *measured;
    int inputs[INPUT_COUNT]; /* its columns, or -1 */
    CtArithmetic *arithmetic;
    CtCountedTraffic counted; /* NAN unless it stands for the one row's */
} Builder;

static double input(const Builder *builder, const CtRow *row, int which)
{
    int index = builder->inputs[which];
    return index < 0 ? NAN : row ? row->cells[index].value : ct_table_column(builder->measured, index)->total;
}

static bool is_doubtful(const Builder *builder, const CtRow *row, int which)
{
    return builder->inputs[which] >= 0 && row->cells[builder->inputs[which]].few_samples;
}

/* `row` is NULL for the totals. */
static double memory_bytes(const Builder *builder, const CtRow *row)
{
    return isnan(builder->counted.all) ? input(builder, row, READ) + input(builder, row, WRITTEN)
                                       : builder->counted.all;
}

static void add_metric(CtTable *table, const char *name, const char *unit, const char *formula, double total,
                       bool is_in_text)
{
    ct_table_add_column(table, &(CtColumn){name, unit, CT_METHOD_DERIVED, 1, total,
                                           .samples = ct_table_column(table, TIME)->samples,
                                           .not_in_text = !is_in_text, .metric = &(CtColumnMetric){formula}});
}

static void add_columns(const Builder *builder)
{
    CtTable *table = builder->roofline->table;
    bool is_counted = !isnan(builder->counted.all);
    for (int i = TIME; i <= MEMORY_BYTES; i++) {
        CtColumn column = {"memory-bytes", "bytes", CT_METHOD_COUNTED, 1};
        if (i < MEMORY_BYTES || !is_counted)
            column = *ct_table_column(builder->measured, builder->inputs[i < MEMORY_BYTES ? i : READ]);
        if (i == MEMORY_BYTES) {
            column.name = "memory-bytes";
            column.total = column.whole = memory_bytes(builder, NULL);
            column.margin +=
                is_counted ? 0 : ct_table_column(builder->measured, builder->inputs[WRITTEN])->margin;
        }
        column.ranks = 0;
        column.not_in_text = i != TIME;
        ct_table_add_column(table, &column);
    }
    double time = input(builder, NULL, TIME), flops = input(builder, NULL, FLOPS),
           bytes = memory_bytes(builder, NULL);
    add_metric(table, "threads", "threads", "those that ran it at once on a host", NAN, false);
    add_metric(table, "gflops", "GFLOP/s", "flops / cpu-clock", flops / time, true);
    add_metric(table, "thread-bandwidth", "GB/s", "memory-bytes / cpu-clock", bytes / time, false);
    add_metric(table, "flops-per-memory-byte", "FLOPs/byte", "flops / memory-bytes",
               bytes > 0 ? flops / bytes : NAN, true);
    add_metric(table, "percent-of-bound", "%", "the largest of the other percentages", NAN, true);
    for (CtBound bound = 0; bound < CT_BOUND_COUNT; bound++) {
        g_autofree char *name = g_strconcat("percent-of-", ct_bound_name(bound), NULL);
        add_metric(table, name, "%", "100 * the time that it would take at that ceiling / cpu-clock", NAN,
                   false);
    }
}

static void start_table(const Builder *builder)
{
    CtTable *table = builder->roofline->table;
    const CtTable *from = builder->measured;
    ct_table_add_heading(table, &(CtLabelHeading){"point", .leads = true});
    ct_table_add_heading(table, &(CtLabelHeading){"bound"});
    ct_table_add_heading(table, &(CtLabelHeading){"ceiling", .not_in_text = true});
    for (guint i = 0; i < from->headings->len; i++) {
        CtLabelHeading heading = *ct_table_heading(from, i);
        heading.not_in_text |=
            i > 0 && (g_str_equal(heading.name, "nest") || g_str_equal(heading.name, "module"));
        ct_table_add_heading(table, &heading);
    }
    add_columns(builder);
    ct_notes_extend(table->title, from->title);
    ct_notes_extend(table->notes, from->notes);
    ct_notes_extend(table->partial, from->partial);
}

static char *name_of(const CtTable *table, const CtRow *row)
{
    const char *key = ct_table_heading(table, 0)->name;
    int heading = ct_table_find_heading(table, "function");
    g_autofree char *label = ct_label_to_string(&row->labels[0]);
    if (heading < 0 || !row->labels[heading].text)
        return g_str_equal(key, "total") ? g_strdup("the program")
                                         : g_strconcat(key, " ", *label ? label : "-", NULL);
    g_autofree char *function = ct_name_brief(row->labels[heading].text);
    return heading > 0 && *label ? g_strdup_printf("%s (%s)", function, label) : g_steal_pointer(&function);
}

static CtDemand demand_of(const Builder *builder, const CtRow *row, const CtRowArithmetic *arithmetic)
{
    CtDemand demand = {.seconds = input(builder, row, TIME) / 1e9,
                       .threads = ct_arithmetic_threads(builder->arithmetic, arithmetic)};
    /* Lanes that were masked off did no FLOPs. */
    double active = arithmetic->all_flops > 0 ? input(builder, row, FLOPS) / arithmetic->all_flops : 0;
    for (CtCeiling i = 0; !ct_ceiling_is_bandwidth(i); i++) {
        demand.amounts[i] = active * arithmetic->flops[i];
        demand.unfused[i] = active * arithmetic->unfused[i];
    }
    /* A core's loads and stores have ports of their own. */
    demand.amounts[CT_CEILING_L1] = fmax(input(builder, row, LOADED), input(builder, row, STORED));
    demand.amounts[CT_CEILING_L2] = LINE * input(builder, row, L1_MISSES);
    demand.amounts[CT_CEILING_LLC] = LINE * input(builder, row, L2_MISSES);
    demand.amounts[CT_CEILING_MEMORY_READ] =
        isnan(builder->counted.all) ? input(builder, row, READ) : builder->counted.read;
    demand.amounts[CT_CEILING_MEMORY] = memory_bytes(builder, row);
    return demand;
}

static void fill_cells(const Builder *builder, const CtRow *from, const CtRooflinePoint *point, CtCell *cells)
{
    static const int evidence[CT_BOUND_COUNT] = {FLOPS, LOADED, L1_MISSES, L2_MISSES, READ};
    const CtStanding *standing = &point->standing;
    cells[TIME] = from->cells[builder->inputs[TIME]];
    cells[FLOPS] = from->cells[builder->inputs[FLOPS]];
    cells[MEMORY_BYTES] =
        (CtCell){memory_bytes(builder, from),
                 .few_samples = isnan(builder->counted.all) && is_doubtful(builder, from, READ)};
    if (isnan(builder->counted.all))
        cells[MEMORY_BYTES].margin =
            from->cells[builder->inputs[READ]].margin + from->cells[builder->inputs[WRITTEN]].margin;
    bool few = cells[TIME].samples < ENOUGH_SAMPLES, few_bytes = cells[MEMORY_BYTES].few_samples;
    double intensity = point->intensities[CT_BOUND_MEMORY];
    cells[THREADS].value = point->threads;
    cells[GFLOPS] = (CtCell){point->gflops, .few_samples = few};
    cells[BANDWIDTH] =
        (CtCell){cells[MEMORY_BYTES].value / cells[TIME].value, .few_samples = few || few_bytes};
    cells[INTENSITY] = (CtCell){isfinite(intensity) ? intensity : NAN, .few_samples = few_bytes};
    for (CtBound bound = 0; bound < CT_BOUND_COUNT; bound++)
        cells[PERCENTS + bound] = (CtCell){100 * standing->shares[bound],
                                           .few_samples = few || is_doubtful(builder, from, evidence[bound])};
    cells[PERCENT_OF_BOUND] =
        standing->bound < CT_BOUND_COUNT ? cells[PERCENTS + standing->bound] : (CtCell){NAN};
}

static void add_row(const Builder *builder, const CtRow *from, const CtRowArithmetic *arithmetic)
{
    CtRoofline *roofline = builder->roofline;
    CtTable *table = roofline->table;
    CtRow *row = ct_table_add_row(table);
    CtDemand demand = demand_of(builder, from, arithmetic);
    g_autofree char *name = name_of(builder->measured, from);
    double flops = input(builder, from, FLOPS);
    CtRooflinePoint point = {
        .row = row,
        .name = ct_table_text(table, name).text,
        .share = input(builder, from, TIME) / input(builder, NULL, TIME),
        .threads = demand.threads,
        .gflops = flops / demand.seconds / 1e9,
        .standing = ct_standing_under(&roofline->ceilings, &demand),
        .spins = arithmetic->spinning > arithmetic->instructions / 2,
    };
    for (CtBound level = CT_BOUND_L1; level < CT_BOUND_COUNT; level++)
        point.intensities[level] = flops / demand.amounts[ct_level_ceiling(level)];
    if (point.spins)
        point.standing.bound = CT_BOUND_COUNT;
    bool is_placed = point.standing.bound < CT_BOUND_COUNT;
    row->inlined = from->inlined;
    row->labels[CT_ROOFLINE_BOUND] = ct_table_text(table, ct_bound_name(point.standing.bound));
    row->labels[CT_ROOFLINE_CEILING] =
        ct_table_text(table, is_placed ? ct_ceiling_name(point.standing.ceiling) : NULL);
    for (guint i = 0; i < builder->measured->headings->len; i++)
        row->labels[CT_ROOFLINE_KEYS + i] = from->labels[i].type == CT_LABEL_TEXT
                                                ? ct_table_text(table, from->labels[i].text)
                                                : from->labels[i];
    fill_cells(builder, from, &point, row->cells);
    g_array_append_val(roofline->points, point);
}

static void add_rows(const Builder *builder)
{
    CtRoofline *roofline = builder->roofline;
    double whole = input(builder, NULL, TIME), uncounted = 0, shown = 0, most = 0;
    for (guint r = 0; r < builder->measured->rows->len; r++) {
        const CtRow *row = builder->measured->rows->pdata[r];
        const CtCell *time = &row->cells[builder->inputs[TIME]];
        const CtRowArithmetic *arithmetic = ct_arithmetic_of(builder->arithmetic, row);
        uncounted += arithmetic ? 0 : time->value;
        if (!arithmetic || !(time->value > 0) || time->value < HOT_SHARE * whole ||
            time->samples < FEWEST_SAMPLES)
            continue;
        add_row(builder, row, arithmetic);
        shown += time->value;
        if (time->value > most) {
            most = time->value;
            roofline->threads = round(ct_arithmetic_threads(builder->arithmetic, arithmetic));
        }
    }
    if (uncounted > NOTABLE_SHARE * whole)
        ct_notes_add(
            roofline->table->notes,
            "%.0f%% of the time has no row, since it is in code that was not counted, such as the kernel's.",
            100 * uncounted / whole);
    if (roofline->points->len == 0 || whole - shown - uncounted > 2 * NOTABLE_SHARE * whole)
        ct_notes_add(
            roofline->table->notes,
            "A row needs %g%% of the time and %d samples, which leaves out %.0f%% of it. Try a longer run, a "
            "higher -F, or --by function or phase.",
            100 * HOT_SHARE, FEWEST_SAMPLES, whole > 0 ? 100 * (whole - shown - uncounted) / whole : 100);
}

/* The points follow their rows, and get their letters. */
static bool sort_rows(CtRoofline *roofline, const char *name, GError **error)
{
    if (!ct_table_sort(roofline->table, name, error))
        return false;
    g_autoptr(GArray) unsorted = g_array_copy(roofline->points);
    for (guint i = 0; i < unsorted->len; i++) {
        guint place;
        g_ptr_array_find(roofline->table->rows, g_array_index(unsorted, CtRooflinePoint, i).row, &place);
        g_array_index(roofline->points, CtRooflinePoint, place) = g_array_index(unsorted, CtRooflinePoint, i);
        char letter[] = {(char)('A' + place), '\0'};
        ((CtRow *)roofline->table->rows->pdata[place])->labels[CT_ROOFLINE_POINT] =
            ct_table_text(roofline->table, place <= 'Z' - 'A' ? letter : NULL);
    }
    return true;
}

bool ct_roofline_add_rows(CtRoofline *roofline, const CtRooflineInputs *inputs, const char *sort,
                          GError **error)
{
    Builder builder = {roofline, inputs->measured, .arithmetic = inputs->arithmetic,
                       .counted = inputs->counted};
    for (int i = 0; i < INPUT_COUNT; i++)
        builder.inputs[i] = ct_table_find_column(inputs->measured, input_names[i]);
    if (builder.inputs[TIME] < 0 || builder.inputs[FLOPS] < 0 ||
        (isnan(builder.counted.all) && MIN(builder.inputs[READ], builder.inputs[WRITTEN]) < 0))
        return ct_fail(error, CT_ERROR_INPUT,
                       "these rows have no time, FLOPs or traffic. Choose others with --by.");
    start_table(&builder);
    add_rows(&builder);
    return sort_rows(roofline, sort, error);
}
