#include "cli/vtl/layout.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"

typedef enum {
    END,
    MODULE,
    PROCESS,
    PROCESS_NAME,
    PID,
    FUNCTION,
    FUNCTION_SIZE,
    FUNCTION_ADDRESS,
    ADDRESS,
    OFFSET,
    EVENT,
    EVENTS,
    SHARE,
    SAMPLES,
    RATIOS,
} Field;

static const struct {
    const char *keys;
    struct {
        Field field;
        const char *heading;
    } columns[9];
} layouts[CT_VTL_OPTION_COUNT] = {
    // clang-format off
    [CT_VTL_MODULES] = {"module,process",
        {{MODULE, "Module"}, {PROCESS, "Process"}, {EVENT, "Event"}, {EVENTS, "Events"}, {SHARE, "%Events"},
         {RATIOS}, {SAMPLES, "Samples"}}},
    [CT_VTL_PROCESSES] = {"process",
        {{PROCESS_NAME, "Process"}, {EVENT, "Event"}, {EVENTS, "Events"}, {SHARE, "%Events"},
         {SAMPLES, "Samples"}, {RATIOS}, {PID, "PID"}}},
    [CT_VTL_HOT_FUNCTIONS] = {"function",
        {{FUNCTION, "Function"}, {MODULE, "Module"}, {FUNCTION_SIZE, "Size"}, {EVENT, "Event"},
         {SHARE, "Events%"}, {SAMPLES, "Samples"}, {EVENTS, "Events"}, {FUNCTION_ADDRESS, "Address"}}},
    [CT_VTL_HOT_ADDRESSES] = {"address",
        {{ADDRESS, "Address"}, {OFFSET, "Function Offset"}, {FUNCTION, "Function"}, {EVENT, "Event"},
         {SHARE, "Events%"}, {SAMPLES, "Samples"}, {EVENTS, "Events"}}},
    // clang-format on
};

const char *ct_vtl_layout_keys(CtVtlOptionId view)
{
    return layouts[view].keys;
}

/* One event of one row. */
typedef struct {
    const CtTable *table;
    const CtRow *row;
    guint column;
    const CtFunction *function;
} Line;

static const CtLabel *label_of(const Line *line, const char *key)
{
    return &line->row->labels[ct_table_find_heading(line->table, key)];
}

static char *label_text(const Line *line, const char *key)
{
    return label_of(line, key)->type == CT_LABEL_MISSING ? g_strdup("-")
                                                         : ct_label_to_string(label_of(line, key));
}

static char *process_name(const Line *line)
{
    char *label = label_text(line, "process");
    char *id = g_strrstr(label, " (");
    if (id)
        *id = '\0';
    return label;
}

/* In full, for the scripts that read it. Skid correction can split a sample. */
static char *number_text(double value)
{
    return g_strdup_printf(value == round(value) ? "%.0f" : "%.2f", value);
}

static char *hex_text(const Line *line, uint64_t value)
{
    return line->function->kind == CT_FUNCTION_UNKNOWN ? g_strdup("-") : g_strdup_printf("0x%" PRIx64, value);
}

static char *field_text(const Line *line, Field field)
{
    const CtColumn *column = ct_table_column(line->table, line->column);
    const CtCell *cell = &line->row->cells[line->column];
    switch (field) {
    case MODULE:
        return label_text(line, "module");
    case PROCESS:
        return label_text(line, "process");
    case PROCESS_NAME:
        return process_name(line);
    case PID:
        return label_text(line, "pid");
    case FUNCTION:
        return label_text(line, "function");
    case FUNCTION_SIZE:
        return hex_text(line, line->function->size);
    case FUNCTION_ADDRESS:
        return hex_text(line, line->function->start);
    case ADDRESS:
        return label_text(line, "address");
    case OFFSET:
        return hex_text(line, label_of(line, "address")->integer - line->function->start);
    case EVENT:
        return g_strdup(column->name);
    case EVENTS:
        return number_text(round(cell->value));
    case SHARE:
        return column->total > 0 ? g_strdup_printf("%.2f%%", 100 * cell->value / column->total)
                                 : g_strdup("-");
    default:
        return number_text(cell->samples);
    }
}

/* With no row, it adds their headings. */
static void add_ratios(CtGrid *grid, const CtTable *table, const CtRow *row)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        g_autofree char *heading = g_ascii_strup(column->name, -1);
        if (column->metric && row)
            ct_grid_add_cell(grid, "%s%s", row->cells[i].few_samples ? "~" : "",
                             ct_format_number(row->cells[i].value, CT_NUMBERS_PLAIN).text);
        else if (column->metric)
            ct_grid_add_column(grid, heading, CT_ALIGN_RIGHT, 2);
    }
}

static void add_line(CtGrid *grid, CtVtlOptionId view, const Line *line)
{
    for (int i = 0; layouts[view].columns[i].field != END; i++) {
        Field field = layouts[view].columns[i].field;
        g_autofree char *text = field == RATIOS ? NULL : field_text(line, field);
        if (text)
            ct_grid_add_cell(grid, "%s", text);
        else
            add_ratios(grid, line->table, line->row);
    }
}

CtGrid *ct_vtl_layout_events(CtVtlOptionId view, const CtTable *table, const CtResult *result)
{
    CtGrid *grid = ct_grid_new();
    for (int i = 0; layouts[view].columns[i].field != END; i++) {
        Field field = layouts[view].columns[i].field;
        bool is_name = field == MODULE || field == PROCESS || field == PROCESS_NAME || field == FUNCTION ||
                       field == EVENT;
        if (field == RATIOS)
            add_ratios(grid, table, NULL);
        else
            ct_grid_add_column(grid, layouts[view].columns[i].heading,
                               is_name ? CT_ALIGN_LEFT : CT_ALIGN_RIGHT, 2);
    }
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        Line line = {table, row, 0, ct_result_function(result, row->function)};
        for (; line.column < table->columns->len; line.column++)
            if (ct_table_column(table, line.column)->method == CT_METHOD_SAMPLED &&
                row->cells[line.column].samples > 0)
                add_line(grid, view, &line);
    }
    return grid;
}
