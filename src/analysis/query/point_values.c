#include "analysis/query/point_values.h"

#include "analysis/code/block.h"
#include "events/analyses/fit.h"

/* What an event of amounts adds to: its own column, and the parts of the sampled time. */
enum {
    WHOLE,
    DECODED,
    ON_LOADS,
    ON_STORES,
    PART_COUNT,
};

static const char *const part_names[PART_COUNT] = {
    [DECODED] = CT_TIME_DECODED,
    [ON_LOADS] = CT_TIME_ON_LOADS,
    [ON_STORES] = CT_TIME_ON_STORES,
};

static void add_column(CtEventColumns *found, int column, int amount, unsigned needs)
{
    found->columns[found->count] = column;
    found->amounts[found->count++] = amount;
    found->needs |= needs;
}

static void find_exact_columns(const CtTable *table, CtEventColumns *found)
{
    for (int id = 0; id < CT_EXACT_COLUMN_COUNT; id++) {
        int column = ct_table_find_column(table, ct_exact_columns[id].name);
        if (column >= 0 && ct_table_column(table, column)->kind == CT_EVENT_BLOCKS)
            add_column(found, column, id,
                       id == CT_EXACT_ITERATIONS                     ? CT_NEED_LOOP_COUNTS
                       : id >= CT_EXACT_MIX && id < CT_EXACT_ENTRIES ? CT_NEED_SPIN
                                                                     : 0);
    }
}

static void find_own_columns(const CtEvent *event, const CtTable *table, CtEventColumns *found)
{
    int own = ct_table_find_column(table, event->name);
    /* Where rows are loops, their entries follow from the blocks. Regions have their own too. */
    if (own >= 0 && (event->kind == CT_EVENT_AMOUNTS || ct_table_column(table, own)->kind == event->kind))
        add_column(found, own, WHOLE, 0);
    for (int part = DECODED; event->method == CT_METHOD_SAMPLED && part < PART_COUNT; part++) {
        int column = ct_table_find_column(table, part_names[part]);
        if (column >= 0 && g_strcmp0(ct_table_column(table, column)->part_of, event->name) == 0)
            add_column(found, column, part, CT_NEED_WORK);
    }
}

CtEventColumns ct_event_columns(const CtEvent *event, const CtTable *table)
{
    CtEventColumns found = {event->kind};
    if (event->kind == CT_EVENT_BLOCKS)
        find_exact_columns(table, &found);
    else if (event->kind == CT_EVENT_AMOUNTS || event->kind == CT_EVENT_EDGES ||
             event->kind == CT_EVENT_REGION_ENTRIES)
        find_own_columns(event, table, &found);
    return found;
}

/* A store that finds the store buffer full cannot start, so the sample stops at it and not after it. */
static bool lands_on_store(const CtPoint *point)
{
    const CtLocation *landing = ct_result_location(point->result, point->key.location);
    CtWork work;
    return ct_classify_at(point->result, landing->function, landing->address, &work) && work.stores;
}

void ct_point_values(const CtPoint *point, const CtEventColumns *columns,
                     double values[CT_MOST_EVENT_COLUMNS])
{
    if (point->sums) {
        memcpy(values, point->sums, columns->count * sizeof *values);
        return;
    }
    uint32_t amounts[CT_MOST_EVENT_COLUMNS] = {[WHOLE] = 1};
    const CtWork *work = point->work;
    if (columns->kind == CT_EVENT_BLOCKS) {
        ct_exact_amounts(work, point->spins, amounts);
    } else if (work && ct_needs(columns->needs, CT_NEED_WORK)) {
        amounts[DECODED] = 1;
        amounts[ON_LOADS] = work->loads;
        amounts[ON_STORES] = !work->loads && (work->stores || lands_on_store(point));
    }
    for (int i = 0; i < columns->count; i++) {
        int id = columns->amounts[i];
        values[i] = id == CT_EXACT_ENTRIES      ? point->entries
                    : id == CT_EXACT_ITERATIONS ? point->iterations
                                                : point->value * amounts[id];
    }
}
