/* Learns from the engine's own walk how each landing is divided, so the page cannot disagree with it. */
#include "analysis/page/landings.h"

#include "analysis/query/table_notes.h"
#include "result/simulated.h"

typedef struct {
    CtId location;
    uint32_t extent;
    CtId origin;
    uint32_t flags;
    CtStackEnd stack_end;
    int landings[2]; /* by whether they spin */
} Arrival;

struct CtLandings {
    CtNumbering *arrivals;
    bool is_exact;
};

typedef struct {
    const CtPageSource *source;
    CtLandings *landings;
    int column;
    CtEventKind kind;
    bool raw;
    CtBreakdown breakdown;
    GArray *shares; /* Share, of this walk */
} Walk;

typedef struct {
    int landing;
    CtPageShare share;
} Share;

static Arrival *arrival_of(CtLandings *landings, const CtTallyKey *key)
{
    Arrival arrival = {key->location, key->extent,    key->origin,
                       key->flags,    key->stack_end, {CT_PAGE_NONE, CT_PAGE_NONE}};
    if (landings->is_exact) { /* the rest of these is then about the path, which has no bearing */
        arrival.flags = ct_replicate_of(key->flags);
        arrival.stack_end = 0;
    }
    return ct_numbered(landings->arrivals, ct_number(landings->arrivals, &arrival));
}

static void add_share(const CtPoint *point, void *data)
{
    Walk *walk = data;
    CtPageData *page_data = walk->source->page_data;
    bool is_in_spin_phase = point->spins && page_data->phases && page_data->phases->spin;
    int *landing = &arrival_of(walk->landings, &point->key)->landings[is_in_spin_phase];
    if (*landing == CT_PAGE_NONE) {
        *landing = (int)page_data->landings->len;
        g_array_append_vals(
            page_data->landings,
            &(CtPageLanding){
                walk->column, walk->kind == CT_EVENT_BLOCKS, walk->kind == CT_EVENT_REGION_ENTRIES,
                .replicate = walk->landings->is_exact ? (int)ct_replicate_of(point->key.flags) : 0,
                .doubt = point->doubt},
            1);
    }
    CtPageShare share = {
        .weight = point->part,
        .position = ct_page_data_position(walk->source, point),
        .marks = (int)point->marks,
        .leaves = point->shift == CT_SHIFT_TO_CALLER,
        .via = point->entered_from.function ? ct_page_data_place_at(walk->source, &point->entered_from)
                                            : CT_PAGE_NONE,
    };
    g_array_append_vals(walk->shares, &(Share){*landing, share}, 1);
    if (walk->raw)
        return;
    ct_breakdown_add(&walk->breakdown, point);
    const CtPagePosition *position = ct_numbered(page_data->positions, share.position);
    double total = ct_table_column(page_data->table, walk->column)->total;
    ((CtPageListing *)ct_numbered(page_data->listings, position->listing))->heat +=
        total > 0 ? point->value / total : 0;
}

static int compare_landings(const void *left, const void *right)
{
    return ((const Share *)left)->landing - ((const Share *)right)->landing;
}

/* With `raw_too`, the shares also serve as the raw ones. */
static void walk_event(Walk *walk, CtId event, bool raw_too)
{
    CtPageData *page_data = walk->source->page_data;
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
    walk->shares = shares;
    CtWalk settings = {
        .needs = CT_NEED_SOURCE | CT_NEED_WORK | ct_key_needs_of(CT_KEY_OF_INSTRUCTION) |
                 (page_data->phases || walk->kind == CT_EVENT_BLOCKS ? CT_NEED_SPIN : 0),
        .to = G_MAXUINT64,
        .raw_skid = walk->raw,
        .no_inline = page_data->no_inline,
        .visit = add_share,
        .data = walk,
    };
    ct_walk_event(&settings, walk->source->result, walk->source->index, event);
    walk->shares = NULL;
    g_array_sort(shares, compare_landings);
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        CtPageLanding *landing = &g_array_index(page_data->landings, CtPageLanding, share->landing);
        if (!walk->raw && landing->count++ == 0)
            landing->first = (int)page_data->shares->len;
        if ((walk->raw || raw_too) && landing->raw_count++ == 0)
            landing->raw_first = (int)page_data->shares->len;
        g_array_append_val(page_data->shares, share->share);
    }
}

CtLandings *ct_landings_new(const CtPageSource *source, CtId id, int column)
{
    const CtEvent *event = ct_result_event(source->result, id);
    CtLandings *landings = g_new(CtLandings, 1);
    landings->arrivals = ct_numbering_new(sizeof(Arrival), offsetof(Arrival, landings));
    landings->is_exact = ct_method_is_of_translator(event->method);
    Walk walk = {source, landings, column, event->kind};
    ct_breakdown_init(&walk.breakdown, source->result);
    bool has_skid = event->method == CT_METHOD_SAMPLED && event->skid != CT_SKID_NONE;
    walk_event(&walk, id, !has_skid);
    walk.raw = true;
    if (has_skid)
        walk_event(&walk, id, false);
    ct_note_modules(&walk.breakdown, source->result, source->page_data->table);
    ct_breakdown_clear(&walk.breakdown);
    return landings;
}

void ct_landings_free(CtLandings *landings)
{
    ct_numbering_free(landings->arrivals);
    g_free(landings);
}

int ct_landings_find(CtLandings *landings, const CtTallyKey *key, bool spins)
{
    return arrival_of(landings, key)->landings[spins];
}
