/* Compiled loops that stand side by side and were made from one statement are a family. Those that do most in
 * a pass are its bodies. Any other is a remainder if a body leads to it, a peel if it leads to a body, and
 * otherwise a fallback. GCC unrolls most remainders, so blocks after a vector body that repeat its lines
 * count too. The blocks between the parts are added, so that control enters the whole only once. */
#include "analysis/code/loop_parts.h"

#include "isa/classify.h"

enum {
    /* How many blocks outside the family a search may take, which bounds the work. */
    SEARCH_LIMIT = 200,
};

/* A body does at least so many times the work of a remainder. Unrolling doubles it, less some spills. */
static const double BODY_RATIO = 1.7;

typedef struct {
    int index;
    GArray *blocks; /* with those of the loops inside it */
    double work;    /* FLOPs and bytes, in one run of each instruction */
    unsigned vector_bits;
    bool is_body;
} Member;

typedef struct {
    CtResult *result;
    CtFunctionLoops *loops;
    Member **members;
    int count;
    int loop;
    int around; /* the compiled loop that holds them */
} Family;

static bool has(GHashTable *set, int block)
{
    return g_hash_table_contains(set, GINT_TO_POINTER(block));
}

static int block_at(const GArray *blocks, guint index)
{
    return g_array_index(blocks, int, index);
}

static int head_of(const Family *family, const Member *member)
{
    return family->loops->compiled->loops[member->index].head;
}

static void weigh(const CtFlowGraph *graph, Member *member)
{
    for (guint b = 0; b < member->blocks->len; b++) {
        const CtBasicBlock *block = &graph->blocks[block_at(member->blocks, b)];
        for (int i = block->first; i <= block->last; i++) {
            CtWork work = ct_code_work(graph->code, i);
            member->work += work.flops + work.load_bytes + work.store_bytes;
            member->vector_bits = MAX(member->vector_bits, ct_vector_bits_used(&work));
        }
    }
}

static const Member *member_holding(const Family *family, int block)
{
    for (int i = 0; i < family->count; i++)
        if (ct_loop_forest_holds(family->loops->compiled, family->members[i]->index, block))
            return family->members[i];
    return NULL;
}

static const CtLoop *loop_around(const Family *family)
{
    return family->around == CT_CODE_NOWHERE
               ? NULL
               : &family->loops->loops[family->loops->made_from[family->around]];
}

/* Whether the block lies beside the family, in the same pass of the loop around it. Copying blocks can make
 * several compiled loops of that one, with a remainder in any of them. */
static bool is_beside(const Family *family, int block)
{
    const CtFunctionLoops *loops = family->loops;
    int owner = loops->loop_of[block], compiled = loops->compiled->loop_of[block];
    if (family->around == CT_CODE_NOWHERE || compiled == CT_CODE_NOWHERE)
        return compiled == family->around && (owner == family->loop || owner == CT_CODE_NOWHERE);
    int outer = loops->made_from[family->around];
    bool is_in_copy =
        outer != family->loop && loop_around(family)->is_statement && loops->made_from[compiled] == outer;
    return (compiled == family->around || is_in_copy) &&
           loops->compiled->loops[family->around].head != block && (owner == family->loop || owner == outer);
}

/* Whether the block ends with the test of the loop statement around the family. */
static bool ends_pass(const Family *family, int block)
{
    const CtLoop *outer = loop_around(family);
    const CtCode *code = family->loops->graph->code;
    const CtInstruction *last = &code->instructions[family->loops->graph->blocks[block].last];
    if (!outer || outer == &family->loops->loops[family->loop] || last->flow != CT_FLOW_BRANCH ||
        member_holding(family, block))
        return false;
    const CtSpan *span = ct_result_span(family->result, code->function, last->address);
    return outer->is_statement && span->line == outer->position.line &&
           span->inlined == outer->position.inlined;
}

/* What `from` leads to, or backwards what leads to it, without passing through a body. */
static GHashTable *search(const Family *family, const GArray *from, bool backwards)
{
    const CtFlowGraph *graph = family->loops->graph;
    GHashTable *found = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_copy((GArray *)from);
    g_autoptr(GArray) neighbours = g_array_new(false, false, sizeof(int));
    for (guint next = 0, taken = 0; next < queue->len && taken < SEARCH_LIMIT; next++) {
        (backwards ? ct_flow_predecessors : ct_flow_successors)(graph, block_at(queue, next), neighbours);
        for (guint n = 0; n < neighbours->len; n++) {
            int block = block_at(neighbours, n);
            if (ends_pass(family, backwards ? block : block_at(queue, next)))
                continue;
            const Member *member = member_holding(family, block);
            if ((member ? !member->is_body : is_beside(family, block)) &&
                g_hash_table_add(found, GINT_TO_POINTER(block))) {
                g_array_append_val(queue, block);
                taken += !member;
            }
        }
    }
    return found;
}

static void *line_key(const Family *family, int index)
{
    const CtCode *code = family->loops->graph->code;
    const CtSpan *span = ct_result_span(family->result, code->function, code->instructions[index].address);
    return GSIZE_TO_POINTER(span->line ? (gsize)span->inlined << 32 | span->line : 0);
}

static GHashTable *lines_of(const Family *family, const GArray *blocks)
{
    GHashTable *lines = g_hash_table_new(NULL, NULL);
    for (guint b = 0; b < blocks->len; b++) {
        const CtBasicBlock *block = &family->loops->graph->blocks[block_at(blocks, b)];
        for (int i = block->first; i <= block->last; i++)
            g_hash_table_add(lines, line_key(family, i));
    }
    g_hash_table_remove(lines, NULL);
    return lines;
}

static bool repeats_body(const Family *family, GHashTable *lines, int index)
{
    const CtFlowGraph *graph = family->loops->graph;
    const CtBasicBlock *block = &graph->blocks[index];
    int repeated = 0;
    for (int i = block->first; i <= block->last; i++)
        repeated += g_hash_table_contains(lines, line_key(family, i));
    for (int i = block->first; i <= block->last && 2 * repeated > block->last - block->first; i++) {
        const CtInstruction *instruction = &graph->code->instructions[i];
        if (instruction->padding || instruction->flow != CT_FLOW_NEXT ||
            !g_hash_table_contains(lines, line_key(family, i)))
            continue;
        CtWork work = ct_code_work(graph->code, i);
        if (work.flops || work.stores)
            return true;
    }
    return false;
}

static void take(const Family *family, int block, CtLoopPart part)
{
    if (is_beside(family, block))
        family->loops->loop_of[block] = family->loop;
    if (family->loops->loop_of[block] == family->loop)
        family->loops->part_of[block] = part;
}

static void take_between(const Family *family, const GArray *from, const GArray *to, CtLoopPart part)
{
    g_autoptr(GHashTable) after = search(family, from, false);
    g_autoptr(GHashTable) before = search(family, to, true);
    GHashTableIter blocks;
    g_hash_table_iter_init(&blocks, after);
    for (void *block; g_hash_table_iter_next(&blocks, &block, NULL);)
        if (has(before, GPOINTER_TO_INT(block)) && is_beside(family, GPOINTER_TO_INT(block)))
            take(family, GPOINTER_TO_INT(block), part);
}

static void add_blocks(GArray *blocks, const GArray *more)
{
    g_array_append_vals(blocks, more->data, more->len);
}

/* Gives the strongest. */
static const Member *choose_bodies(const Family *family, GArray *blocks)
{
    const Member *best = family->members[0];
    for (int i = 0; i < family->count; i++) {
        Member *member = family->members[i];
        weigh(family->loops->graph, member);
        if (member->vector_bits != best->vector_bits ? member->vector_bits > best->vector_bits
                                                     : member->work > best->work)
            best = member;
    }
    for (int i = 0; i < family->count; i++) {
        Member *member = family->members[i];
        member->is_body = member->vector_bits == best->vector_bits && member->work * BODY_RATIO >= best->work;
        if (member->is_body)
            add_blocks(blocks, member->blocks);
    }
    return best;
}

static void add_unrolled(const Family *family, const GArray *bodies, GHashTable *after, GHashTable *before,
                         GArray *remainders)
{
    g_autoptr(GHashTable) lines = lines_of(family, bodies);
    GHashTableIter blocks;
    g_hash_table_iter_init(&blocks, after);
    for (void *key; g_hash_table_iter_next(&blocks, &key, NULL);) {
        int block = GPOINTER_TO_INT(key);
        if (is_beside(family, block) && !(before && has(before, block)) && repeats_body(family, lines, block))
            g_array_append_val(remainders, block);
    }
}

static void divide(const Family *family)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int part = 0; part < CT_PART_COUNT; part++)
        g_ptr_array_add(parts, g_array_new(false, false, sizeof(int)));
    GArray *bodies = parts->pdata[CT_PART_BODY], *remainders = parts->pdata[CT_PART_REMAINDER];
    const Member *best = choose_bodies(family, bodies);
    bool is_vector = best->vector_bits && !family->loops->compiled->loops[best->index].has_children;
    CtLoop *loop = &family->loops->loops[family->loop];
    if ((family->count == 1 && !is_vector) || loop->is_argument)
        return;

    g_autoptr(GHashTable) after = search(family, bodies, false);
    g_autoptr(GHashTable) before = search(family, bodies, true);
    for (int i = 0; i < family->count; i++) {
        const Member *member = family->members[i];
        CtLoopPart part = has(after, head_of(family, member))    ? CT_PART_REMAINDER
                          : has(before, head_of(family, member)) ? CT_PART_PEEL
                          : is_vector && !member->vector_bits    ? CT_PART_FALLBACK
                                                                 : CT_PART_BODY;
        if (!member->is_body)
            add_blocks(parts->pdata[part], member->blocks);
    }
    if (is_vector)
        add_unrolled(family, bodies, after, before, remainders);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(int));
    for (int part = 0; part < CT_PART_COUNT; part++)
        add_blocks(all, parts->pdata[part]);
    /* A compiler may split a loop's range, or its body, between several loops. */
    if (family->count > 1 && loop->is_statement && !loop->is_repeated)
        take_between(family, all, bodies, CT_PART_BODY);
    take_between(family, parts->pdata[CT_PART_PEEL], bodies, CT_PART_PEEL);
    take_between(family, all, remainders, CT_PART_REMAINDER);
    for (int part = CT_PART_PEEL; part < CT_PART_COUNT; part++)
        for (guint b = 0; b < ((GArray *)parts->pdata[part])->len; b++)
            take(family, block_at(parts->pdata[part], b), part);
}

/* Most loops stand alone, and this spares decoding them. */
static bool may_have_unrolled(const Family *family)
{
    const GArray *body = family->members[0]->blocks;
    family->members[0]->is_body = true;
    g_autoptr(GHashTable) after = search(family, body, false);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(int));
    add_unrolled(family, body, after, NULL, found);
    return found->len > 0;
}

static int compare_families(const void *left, const void *right, void *data)
{
    const CtFunctionLoops *loops = data;
    int a = (*(Member *const *)left)->index, b = (*(Member *const *)right)->index;
    return (loops->made_from[a] - loops->made_from[b])
               ?: loops->compiled->loops[b].parent - loops->compiled->loops[a].parent;
}

void ct_find_loop_parts(CtResult *result, CtFunctionLoops *loops)
{
    const CtLoopForest *forest = loops->compiled;
    g_autofree Member *members = g_new(Member, forest->count);
    g_autofree Member **sorted = g_new(Member *, forest->count);
    for (int i = 0; i < forest->count; i++) {
        members[i] = (Member){i, g_array_new(false, false, sizeof(int))};
        sorted[i] = &members[i];
    }
    for (int block = 0; block < loops->graph->block_count; block++)
        for (int i = forest->loop_of[block]; i != CT_CODE_NOWHERE; i = forest->loops[i].parent)
            g_array_append_val(members[i].blocks, block);
    g_qsort_with_data(sorted, forest->count, sizeof(Member *), compare_families, loops);
    for (int first = 0, count; first < forest->count; first += count) {
        for (count = 1; first + count < forest->count; count++)
            if (compare_families(&sorted[first], &sorted[first + count], loops) != 0)
                break;
        int index = sorted[first]->index;
        Family family = {
            result, loops, sorted + first, count, loops->made_from[index], forest->loops[index].parent};
        if (count > 1 || (!forest->loops[index].has_children && may_have_unrolled(&family)))
            divide(&family);
    }
    for (int i = 0; i < forest->count; i++)
        g_array_unref(members[i].blocks);
}
