/* A conditional branch was taken as often as it ran, less the times that it fell through. Those are the runs
 * of the next block, less the transfers to that, which may be conditional in turn. */
#include "analysis/calls/transfers.h"

enum {
    DEEPEST_SEARCH = 12,
    MOST_TERMS = 4096, /* for one sum */
};

static const CtStoredCount *count_of(const CtTransfers *transfers, uint32_t number)
{
    return ct_numbered(transfers->counts, number);
}

static const CtTransfer *transfer_at(const CtTransfers *transfers, guint index)
{
    return &g_array_index(transfers->transfers, CtTransfer, index);
}

static bool decode_last(CtResult *result, const CtStoredCount *block, CtInstruction *last)
{
    const CtFunction *function = ct_result_function(result, block->start.function);
    const CtBody *body = ct_result_body(result, block->start.function);
    CtArch arch = ct_result_module(result, function->module)->arch;
    uint64_t offset = block->start.address - function->start;
    for (uint32_t i = 0; i < block->key.extent; i++, offset += last->length)
        if (offset >= body->code_size ||
            !ct_instruction_decode(arch, body->code + offset, body->code_size - offset,
                                   function->start + offset, last))
            return false;
    return true;
}

typedef struct {
    uint64_t address;
    CtId module;
    CtId function; /* 0 if code of several has run there */
} Start;

/* Code without a symbol is stored in pieces, which no range of addresses ties to the functions beside them.
 * So a target is found by the block that starts there. */
static CtLocation place_beside(const CtResult *result, const CtNumbering *starts, CtId function,
                               uint64_t address)
{
    const CtFunction *holder = ct_result_function(result, function);
    if (address - holder->start < holder->size)
        return (CtLocation){function, address};
    uint32_t number;
    bool has_run = ct_numbering_find(starts, &(Start){address, holder->module}, &number);
    return (CtLocation){has_run ? ((const Start *)ct_numbered(starts, number))->function : 0, address};
}

static void add_direct(CtTransfers *transfers, CtResult *result, const CtNumbering *starts, uint32_t number)
{
    const CtStoredCount *block = count_of(transfers, number);
    CtInstruction last;
    if (!decode_last(result, block, &last) || last.operand_kind != CT_OPERAND_TARGET)
        return;
    CtId function = block->start.function;
    CtTransfer transfer = {{function, last.address},
                           place_beside(result, starts, function, last.operand),
                           place_beside(result, starts, function, last.address + last.length),
                           last.flow,
                           .count = number};
    if (transfer.target.function)
        g_array_append_val(transfers->transfers, transfer);
}

static void add_indirect(CtTransfers *transfers, CtResult *result, uint32_t number)
{
    const CtStoredCount *count = count_of(transfers, number);
    CtStoredCount site = {{.extent = 1}, *ct_result_location(result, count->key.origin)};
    CtInstruction branch;
    if (!decode_last(result, &site, &branch) || branch.flow == CT_FLOW_BRANCH)
        return;
    CtTransfer transfer = {site.start, count->start, .flow = branch.flow, .is_indirect = true,
                           .count = number};
    g_array_append_val(transfers->transfers, transfer);
}

static void read_counts(CtTransfers *transfers, CtResult *result, const GPtrArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        CtStoredCount count = {{entry->key.location, entry->key.extent, entry->key.origin},
                               *ct_result_location(result, entry->key.location),
                               entry->value};
        uint32_t number = ct_number(transfers->counts, &count);
        if (count.key.extent)
            g_array_append_val(transfers->blocks, number);
        else
            add_indirect(transfers, result, number);
    }
}

static void add_all_direct(CtTransfers *transfers, CtResult *result, bool is_of_job)
{
    g_autoptr(CtNumbering) starts = ct_numbering_new(sizeof(Start), offsetof(Start, function));
    for (guint i = 0; i < transfers->blocks->len; i++) {
        CtLocation place = count_of(transfers, g_array_index(transfers->blocks, uint32_t, i))->start;
        Start start = {place.address, ct_result_function(result, place.function)->module, place.function};
        Start *known = ct_numbered(starts, ct_number(starts, &start));
        /* Each rank cuts code without a symbol into its own pieces, and any of those will do. */
        bool is_piece = ct_result_function(result, place.function)->kind == CT_FUNCTION_FRAGMENT &&
                        ct_result_function(result, known->function)->kind == CT_FUNCTION_FRAGMENT;
        if (known->function != place.function && !(is_of_job && is_piece))
            known->function = 0;
    }
    for (guint i = 0; i < transfers->blocks->len; i++)
        add_direct(transfers, result, starts, g_array_index(transfers->blocks, uint32_t, i));
}

static int compare_blocks(const void *left, const void *right, void *transfers)
{
    return ct_location_compare(&count_of(transfers, *(const uint32_t *)left)->start,
                               &count_of(transfers, *(const uint32_t *)right)->start);
}

static int compare_transfers(const void *left, const void *right)
{
    const CtTransfer *a = left, *b = right;
    return ct_location_compare(&a->target, &b->target) ?: ct_location_compare(&a->site, &b->site);
}

CtTransfers ct_transfers_read(CtResult *result, const GPtrArray *blocks, const GPtrArray *edges,
                              bool is_of_job)
{
    CtTransfers transfers = {ct_numbering_new(sizeof(CtStoredCount), sizeof(CtCountKey)),
                             g_array_new(false, false, sizeof(uint32_t)),
                             g_array_new(false, false, sizeof(CtTransfer))};
    read_counts(&transfers, result, blocks);
    read_counts(&transfers, result, edges);
    add_all_direct(&transfers, result, is_of_job);
    g_array_sort_with_data(transfers.blocks, compare_blocks, &transfers);
    g_array_sort(transfers.transfers, compare_transfers);
    return transfers;
}

void ct_transfers_clear(CtTransfers *transfers)
{
    ct_numbering_free(transfers->counts);
    g_array_unref(transfers->blocks);
    g_array_unref(transfers->transfers);
}

/* As the index of a block in `blocks`, or their number, is to `place`. */
static int compare_start(const CtTransfers *transfers, guint index, const CtLocation *place)
{
    if (index == transfers->blocks->len)
        return 1;
    return ct_location_compare(&count_of(transfers, g_array_index(transfers->blocks, uint32_t, index))->start,
                               place);
}

static guint first_block_from(const CtTransfers *transfers, const CtLocation *place)
{
    return CT_PARTITION_POINT(i, transfers->blocks->len, compare_start(transfers, i, place) < 0);
}

const CtStoredCount *ct_transfers_block_at(const CtTransfers *transfers, const CtLocation *place)
{
    guint index = first_block_from(transfers, place);
    if (compare_start(transfers, index, place) != 0)
        return NULL;
    return count_of(transfers, g_array_index(transfers->blocks, uint32_t, index));
}

guint ct_transfers_end_of_site(const CtTransfers *transfers, guint first)
{
    guint end = first + 1;
    while (end < transfers->transfers->len &&
           compare_transfers(transfer_at(transfers, first), transfer_at(transfers, end)) == 0)
        end++;
    return end;
}

typedef struct {
    const CtTransfers *transfers;
    GArray *terms;
    guint first_term;
} Sum;

static bool add_unexplained(const Sum *sum, const CtLocation *place, int sign, int depth);

static bool add_taken(const Sum *sum, guint first, int sign, int depth)
{
    for (guint i = first, end = ct_transfers_end_of_site(sum->transfers, first); i < end; i++)
        g_array_append_vals(sum->terms, &(CtCountTerm){transfer_at(sum->transfers, i)->count, sign}, 1);
    const CtTransfer *transfer = transfer_at(sum->transfers, first);
    return transfer->flow != CT_FLOW_BRANCH || add_unexplained(sum, &transfer->next, -sign, depth + 1);
}

static bool add_unexplained(const Sum *sum, const CtLocation *place, int sign, int depth)
{
    const CtTransfers *transfers = sum->transfers;
    if (depth > DEEPEST_SEARCH || (depth > 1 && sum->terms->len - sum->first_term > MOST_TERMS))
        return false;
    if (!ct_transfers_block_at(transfers, place))
        return true;
    for (guint i = first_block_from(transfers, place); compare_start(transfers, i, place) == 0; i++)
        g_array_append_vals(sum->terms, &(CtCountTerm){g_array_index(transfers->blocks, uint32_t, i), sign},
                            1);
    guint count = transfers->transfers->len;
    guint at =
        CT_PARTITION_POINT(i, count, ct_location_compare(&transfer_at(transfers, i)->target, place) < 0);
    for (; at < count && ct_location_compare(&transfer_at(transfers, at)->target, place) == 0;
         at = ct_transfers_end_of_site(transfers, at))
        if (!add_taken(sum, at, -sign, depth))
            return false;
    return true;
}

static bool keep_if(const Sum *sum, bool is_settled)
{
    if (!is_settled)
        g_array_set_size(sum->terms, sum->first_term);
    return is_settled;
}

bool ct_transfers_add_taken(const CtTransfers *transfers, guint first, GArray *terms)
{
    Sum sum = {transfers, terms, terms->len};
    return keep_if(&sum, add_taken(&sum, first, 1, 0));
}

bool ct_transfers_add_unexplained(const CtTransfers *transfers, const CtLocation *place, GArray *terms)
{
    Sum sum = {transfers, terms, terms->len};
    return keep_if(&sum, add_unexplained(&sum, place, 1, 0));
}
