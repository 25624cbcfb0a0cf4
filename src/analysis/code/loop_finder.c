/* Names each compiled loop after a statement, and joins those of one name.
 *
 * No instruction need have the line of the loop statement: a vector loop's counter is new, and takes the line
 * of whatever precedes it. Instructions from other lines get moved in, too, but conditional branches nearly
 * always stay where they belong. So a loop is named after the innermost loop statement that spans the lines
 * of its branches. If a loop around it already has that statement, and no other one closes it, it is an array
 * statement or made with GOTO, and takes the first of those lines. It also does where the source is not
 * stored. */
#include "analysis/code/loop_finder.h"

#include <inttypes.h>

#include "analysis/code/loop_parts.h"
#include "base/numbering.h"

struct CtLoopFinder {
    CtCodeCache *code;
    CtResult *result;
    CtFunctionLoops **functions; /* by id */
    bool *is_known;
    GHashTable *files; /* CtLoopStatements, by id */
    bool *is_left_out; /* by function, or NULL */
};

/* The lines of some instructions, in the innermost function, inlined or not, that holds them all. */
typedef struct {
    CtSourcePosition first;
    uint32_t last_line;
    CtSourcePosition
        closing; /* the first loop statement that has a branch back to the head or out of the loop */
} Lines;

static CtLoopFinder *new_finder(CtCodeCache *code)
{
    CtResult *result = ct_code_cache_result(code);
    size_t count = ct_result_count(result, CT_FUNCTIONS) + 1;
    CtLoopFinder *finder = g_new(CtLoopFinder, 1);
    *finder =
        (CtLoopFinder){code, result, g_new0(CtFunctionLoops *, count), g_new0(bool, count),
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_loop_statements_free)};
    return finder;
}

static void free_loops(CtFunctionLoops *loops)
{
    for (int i = 0; i < loops->count; i++) {
        g_free(loops->loops[i].name);
        g_free(loops->loops[i].nest);
    }
    ct_loop_forest_free(loops->compiled);
    g_free(loops->loops);
    g_free(loops->made_from);
    g_free(loops->loop_of);
    g_free(loops->part_of);
    g_free(loops);
}

static void free_finder(void *data)
{
    CtLoopFinder *finder = data;
    for (CtId id = 0; id <= ct_result_count(finder->result, CT_FUNCTIONS); id++)
        g_clear_pointer(&finder->functions[id], free_loops);
    g_free(finder->functions);
    g_free(finder->is_known);
    g_free(finder->is_left_out);
    g_hash_table_unref(finder->files);
    g_free(finder);
}

CtLoopFinder *ct_loop_finder_of(CtResult *result)
{
    CtCodeCache *code = ct_code_cache_of(result);
    GData **derived = ct_result_derived_from_code(result);
    CtLoopFinder *finder = g_datalist_get_data(derived, "loops");
    if (!finder)
        g_datalist_set_data_full(derived, "loops", finder = new_finder(code), free_finder);
    finder->result = result;
    return finder;
}

CtCodeCache *ct_loop_finder_code(const CtLoopFinder *finder)
{
    return finder->code;
}

const CtLoopStatements *ct_loop_finder_statements(CtLoopFinder *finder, CtId file)
{
    CtLoopStatements *statements = g_hash_table_lookup(finder->files, GUINT_TO_POINTER(file));
    if (!statements) {
        statements = ct_loop_statements_new(finder->result, file);
        g_hash_table_insert(finder->files, GUINT_TO_POINTER(file), statements);
    }
    return statements;
}

static CtSourcePosition position_of(const CtLoopFinder *finder, const CtCode *code, int index)
{
    return ct_position_at(finder->result, code->function, code->instructions[index].address, false);
}

static void widen(CtResult *result, Lines *lines, CtSourcePosition position)
{
    if (!position.line)
        return;
    if (!lines->first.line)
        *lines = (Lines){position, position.line, lines->closing};
    /* An inlined call comes after the one that it lies in. */
    while (position.inlined != lines->first.inlined) {
        if (position.inlined > lines->first.inlined) {
            ct_position_step_out(result, &position);
        } else {
            ct_position_step_out(result, &lines->first);
            lines->last_line = lines->first.line;
        }
    }
    if (position.file != lines->first.file)
        return;
    lines->first.line = MIN(lines->first.line, position.line);
    lines->last_line = MAX(lines->last_line, position.line);
}

static void note_closing(CtLoopFinder *finder, const CtFunctionLoops *loops, int block, Lines *lines)
{
    const CtFlowGraph *graph = loops->graph;
    int loop = loops->compiled->loop_of[block], branch = graph->blocks[block].last;
    int target = ct_flow_target(graph->code, branch);
    bool closes = target == CT_CODE_NOWHERE || graph->block_of[target] == loops->compiled->loops[loop].head ||
                  ct_loop_forest_is_left_at(loops->compiled, graph, loop, block);
    CtSourcePosition at = position_of(finder, graph->code, branch);
    if (closes && (!lines->closing.line || at.line < lines->closing.line) &&
        ct_loop_statement_around(ct_loop_finder_statements(finder, at.file), at.line, at.line) == at.line)
        lines->closing = at;
}

/* For each compiled loop: the lines of its branches or, if those have none, of all its code. */
static Lines *find_lines(CtLoopFinder *finder, const CtFunctionLoops *loops)
{
    const CtCode *code = loops->graph->code;
    const CtLoopForest *forest = loops->compiled;
    Lines *branches = g_new0(Lines, forest->count);
    g_autofree Lines *others = g_new0(Lines, forest->count);
    for (int i = 0; i < code->count; i++) {
        int block = loops->graph->block_of[i], loop = forest->loop_of[block];
        if (loop == CT_CODE_NOWHERE)
            continue;
        bool is_branch = code->instructions[i].flow == CT_FLOW_BRANCH;
        widen(finder->result, is_branch ? &branches[loop] : &others[loop], position_of(finder, code, i));
        if (is_branch)
            note_closing(finder, loops, block, &branches[loop]);
    }
    for (int loop = 0; loop < forest->count; loop++) {
        branches[loop] = branches[loop].first.line ? branches[loop] : others[loop];
        if (forest->loops[loop].parent != CT_CODE_NOWHERE)
            widen(finder->result, &branches[forest->loops[loop].parent], branches[loop].first);
    }
    return branches;
}

static bool is_same_line(const CtSourcePosition *a, const CtSourcePosition *b)
{
    return a->line && a->line == b->line && a->file == b->file && a->inlined == b->inlined;
}

static bool is_taken(const CtFunctionLoops *loops, int around, CtSourcePosition position, uint32_t line)
{
    position.line = line;
    while (around != CT_CODE_NOWHERE && !is_same_line(&loops->loops[around].position, &position))
        around = loops->loops[around].parent;
    return around != CT_CODE_NOWHERE;
}

static CtLoop describe(CtLoopFinder *finder, const CtFunctionLoops *loops, int compiled, const Lines *lines)
{
    const CtCompiledLoop *made = &loops->compiled->loops[compiled];
    const CtCode *code = loops->graph->code;
    CtLoop loop = {lines->first, .parent = made->parent == CT_CODE_NOWHERE ? CT_CODE_NOWHERE
                                                                           : loops->made_from[made->parent]};
    loop.position.function = code->function;
    loop.position.address = code->instructions[loops->graph->blocks[made->head].first].address;
    const CtLoopStatements *statements = ct_loop_finder_statements(finder, loop.position.file);
    uint32_t statement = ct_loop_statement_around(statements, loop.position.line, lines->last_line);
    loop.is_statement = statement && !is_taken(loops, loop.parent, loop.position, statement);
    bool is_closed = loop.position.line != statement && lines->closing.line &&
                     lines->closing.inlined == loop.position.inlined &&
                     lines->closing.file == loop.position.file;
    if (loop.is_statement || is_closed)
        loop.position.line = loop.is_statement ? statement : lines->closing.line;
    loop.is_statement |= is_closed;
    uint32_t outer = loop.is_statement ? statements->parent[loop.position.line] : 0;
    loop.is_repeated = outer && !is_taken(loops, loop.parent, loop.position, outer);
    loop.is_argument = !loop.is_statement && ct_loop_statements_is_call(statements, loop.position.line);
    return loop;
}

static void name_loop(CtLoopFinder *finder, const CtFunctionLoops *loops, CtLoop *loop)
{
    const CtSourcePosition *position = &loop->position;
    g_autofree char *file = g_path_get_basename(ct_result_file(finder->result, position->file)->path);
    loop->name = position->line ? g_strdup_printf("%s:%u", file, position->line)
                                : g_strdup_printf("0x%" PRIx64, position->address);
    const CtLoopStatements *statements = ct_loop_finder_statements(finder, position->file);
    g_autoptr(GString) nest = g_string_new(NULL);
    if (statements->lines->len > 0) {
        uint32_t line = ct_loop_statement_around(statements, position->line, position->line);
        for (line = line == position->line ? statements->parent[line] : line; line;
             line = statements->parent[line]) {
            g_autofree char *step = g_strdup_printf("%u%s", line, nest->len ? " > " : "");
            g_string_prepend(nest, step);
        }
    } else if (loop->parent != CT_CODE_NOWHERE &&
               loops->loops[loop->parent].position.inlined == position->inlined) {
        const CtLoop *parent = &loops->loops[loop->parent];
        const char *colon = strrchr(parent->name, ':');
        g_string_printf(nest, "%s%s%s", parent->nest ?: "", parent->nest ? " > " : "",
                        colon ? colon + 1 : parent->name);
    }
    loop->nest = nest->len ? g_strdup(nest->str) : NULL;
}

static void join_namesakes(CtLoopFinder *finder, CtFunctionLoops *loops)
{
    typedef struct {
        uint32_t inlined, file, line;
        int parent;
    } Identity;
    g_autoptr(CtNumbering) identities = ct_numbering_new(sizeof(Identity), sizeof(Identity));
    g_autofree Lines *lines = find_lines(finder, loops);
    for (int compiled = loops->compiled->count; compiled-- > 0;) {
        CtLoop loop = describe(finder, loops, compiled, &lines[compiled]);
        const CtSourcePosition *at = &loop.position;
        if (loop.parent != CT_CODE_NOWHERE && is_same_line(&loops->loops[loop.parent].position, at)) {
            loops->made_from[compiled] = loop.parent;
            continue;
        }
        Identity identity = {at->line ? at->inlined : (uint32_t)compiled, at->file, at->line, loop.parent};
        loops->made_from[compiled] = (int)ct_number(identities, &identity);
        if (loops->made_from[compiled] == loops->count) {
            name_loop(finder, loops, &loop);
            loops->loops[loops->count++] = loop;
        }
    }
}

/* Most functions are ruled out here, without a graph. */
static bool may_loop(const CtCode *code)
{
    for (int i = 0; i < code->count; i++) {
        const CtInstruction *at = &code->instructions[i];
        bool is_direct = at->operand_kind == CT_OPERAND_TARGET;
        if ((at->flow == CT_FLOW_JUMP || at->flow == CT_FLOW_BRANCH) &&
            (!is_direct || (at->operand <= at->address && at->operand >= code->instructions->address)))
            return true;
    }
    return false;
}

static CtFunctionLoops *find_loops(CtLoopFinder *finder, CtId function)
{
    if (!may_loop(ct_code_of(finder->code, function)))
        return NULL;
    const CtFlowGraph *graph = ct_code_graph(finder->code, function);
    g_autoptr(CtLoopForest) compiled = ct_loop_forest_new(graph);
    if (compiled->count == 0)
        return NULL;
    CtFunctionLoops *loops = g_new(CtFunctionLoops, 1);
    *loops = (CtFunctionLoops){
        .graph = graph,
        .loops = g_new(CtLoop, compiled->count),
        .made_from = g_new(int, compiled->count),
        .loop_of = g_new(int, graph->block_count),
        .part_of = g_new0(CtLoopPart, graph->block_count),
    };
    loops->compiled = g_steal_pointer(&compiled);
    join_namesakes(finder, loops);
    for (int block = 0; block < graph->block_count; block++) {
        int loop = loops->compiled->loop_of[block];
        loops->loop_of[block] = loop == CT_CODE_NOWHERE ? CT_CODE_NOWHERE : loops->made_from[loop];
    }
    ct_find_loop_parts(finder->result, loops);
    /* A head may have gone to an inner loop's remainder, and a jump table's need not be in the loop at all.
     */
    for (int block = 0; block < graph->block_count; block++)
        if (loops->loop_of[block] != CT_CODE_NOWHERE)
            loops->loops[loops->loop_of[block]].position.address =
                graph->code->instructions[graph->blocks[block].first].address;
    return loops;
}

void ct_loop_finder_restrict(CtLoopFinder *finder, GHashTable *names)
{
    CtId count = ct_result_count(finder->result, CT_FUNCTIONS) + 1;
    g_free(finder->is_left_out);
    finder->is_left_out = names ? g_new(bool, count) : NULL;
    for (CtId id = 0; names && id < count; id++)
        finder->is_left_out[id] = !g_hash_table_contains(names, ct_result_function(finder->result, id)->name);
}

const CtFunctionLoops *ct_loops_of(CtLoopFinder *finder, CtId function)
{
    if (finder->is_left_out && finder->is_left_out[function])
        return NULL;
    if (!finder->is_known[function])
        finder->functions[function] = find_loops(finder, function);
    finder->is_known[function] = true;
    return finder->functions[function];
}

const CtLoop *ct_loop_at(CtLoopFinder *finder, const CtSourcePosition *position, CtLoopPart *part)
{
    const CtFunctionLoops *loops = ct_loops_of(finder, position->function);
    int index = loops ? ct_code_containing(loops->graph->code, position->address) : CT_CODE_NOWHERE;
    if (index == CT_CODE_NOWHERE)
        return NULL;
    int block = loops->graph->block_of[index];
    if (part)
        *part = loops->part_of[block];
    return loops->loop_of[block] == CT_CODE_NOWHERE ? NULL : &loops->loops[loops->loop_of[block]];
}
