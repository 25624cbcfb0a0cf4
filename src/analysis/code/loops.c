/* In a depth-first search, an edge to a block's own ancestor closes a loop with that ancestor at its head.
 * The body is what reaches the edge backwards without leaving the head's descendants. Inner heads are found
 * later in the search than outer ones, so taking heads in reverse gives each block its innermost loop.
 *
 * Jump tables are not stored. One extra node stands for them: every computed jump leads to it, and it leads
 * to every block that nothing else does. */
#include "analysis/code/loops.h"

enum {
    /* A body is not followed through blocks that are in so many loops already, which bounds the work. */
    NESTING_LIMIT = 100,
};

typedef struct {
    GSList *successors; /* node numbers */
    GSList *predecessors;
    int entered; /* its place in the search, from 1; 0 until it is reached */
    int left;    /* the place of its last descendant */
    int loop;
    bool is_head;
    int gathered_by; /* the place of the last head whose body took it */
    int loop_count;
} Node;

static void link_nodes(Node *nodes, int from, int to)
{
    nodes[from].successors = g_slist_prepend(nodes[from].successors, GINT_TO_POINTER(to));
    nodes[to].predecessors = g_slist_prepend(nodes[to].predecessors, GINT_TO_POINTER(from));
}

static void link_blocks(const CtFlowGraph *graph, Node *nodes)
{
    int tables = graph->block_count;
    for (unsigned i = 0; i < graph->jumps->len; i++) {
        const CtJump *jump = &g_array_index(graph->jumps, CtJump, i);
        link_nodes(nodes, graph->block_of[jump->source], graph->block_of[jump->target]);
    }
    for (unsigned i = 0; i < graph->computed_jumps->len; i++)
        link_nodes(nodes, graph->block_of[g_array_index(graph->computed_jumps, int, i)], tables);
    for (int block = 1; block < graph->block_count; block++) {
        if (ct_flow_falls_into(graph, graph->blocks[block].first))
            link_nodes(nodes, block - 1, block);
        else if (!nodes[block].predecessors && !graph->blocks[block].is_dead)
            link_nodes(nodes, tables, block);
    }
}

static int pop(GSList **list)
{
    int value = GPOINTER_TO_INT((*list)->data);
    *list = g_slist_delete_link(*list, *list);
    return value;
}

/* Appends the nodes to `order` as it reaches them, and uses up their successors. */
static void search(Node *nodes, int root, GArray *order)
{
    for (GSList *path = g_slist_prepend(NULL, GINT_TO_POINTER(root)); path;) {
        int index = GPOINTER_TO_INT(path->data);
        Node *node = &nodes[index];
        if (!node->entered)
            node->entered = g_array_append_val(order, index)->len;
        if (!node->successors) {
            node->left = order->len;
            pop(&path);
            continue;
        }
        int next = pop(&node->successors);
        if (!nodes[next].entered)
            path = g_slist_prepend(path, GINT_TO_POINTER(next));
    }
}

/* Makes the head's body the forest's next loop, unless it has none. */
static void gather_body(Node *nodes, int head, CtCompiledLoop loop, CtLoopForest *forest)
{
    int place = nodes[head].entered;
    for (GSList *pending = g_slist_copy(nodes[head].predecessors); pending;) {
        int index = pop(&pending);
        Node *node = &nodes[index];
        if (node->entered < place || node->entered > nodes[head].left || node->gathered_by == place)
            continue;
        node->gathered_by = place;
        nodes[head].is_head = true;
        if (node->loop == CT_CODE_NOWHERE) {
            node->loop = forest->count;
        } else if (node->is_head && forest->loops[node->loop].parent == CT_CODE_NOWHERE) {
            forest->loops[node->loop].parent = forest->count;
            loop.has_children = true;
        }
        if (index != head && node->loop_count++ < NESTING_LIMIT)
            pending = g_slist_concat(g_slist_copy(node->predecessors), pending);
    }
    if (nodes[head].is_head) {
        nodes[head].loop = forest->count;
        forest->loops[forest->count++] = loop;
    }
}

CtLoopForest *ct_loop_forest_new(const CtFlowGraph *graph)
{
    int tables = graph->block_count;
    g_autofree Node *nodes = g_new0(Node, tables + 1);
    link_blocks(graph, nodes);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(int));
    for (int i = 0; i <= tables; i++) {
        nodes[i].loop = CT_CODE_NOWHERE;
        if (!nodes[i].entered)
            search(nodes, i, order);
    }
    CtLoopForest *forest = g_new(CtLoopForest, 1);
    *forest = (CtLoopForest){g_new(CtCompiledLoop, tables + 1), 0, g_new(int, tables + 1)};
    for (int i = tables; i >= 0; i--) {
        int head = g_array_index(order, int, i);
        /* A loop that the tables head is named after the block that first jumped through them. */
        int name = head == tables && i > 0 ? g_array_index(order, int, i - 1) : head;
        gather_body(nodes, head, (CtCompiledLoop){name, CT_CODE_NOWHERE, .starts_at_table = head == tables},
                    forest);
    }
    for (int i = 0; i <= tables; i++) {
        forest->loop_of[i] = nodes[i].loop;
        g_slist_free(nodes[i].predecessors);
    }
    forest->loops = g_renew(CtCompiledLoop, forest->loops, forest->count);
    return forest;
}

void ct_loop_forest_free(CtLoopForest *forest)
{
    g_free(forest->loops);
    g_free(forest->loop_of);
    g_free(forest);
}

bool ct_loop_forest_holds(const CtLoopForest *forest, int loop, int block)
{
    int inner = forest->loop_of[block];
    while (inner != CT_CODE_NOWHERE && inner < loop)
        inner = forest->loops[inner].parent;
    return inner == loop;
}

bool ct_loop_forest_is_left_at(const CtLoopForest *forest, const CtFlowGraph *graph, int loop, int block)
{
    int last = graph->blocks[block].last, target = ct_flow_target(graph->code, last);
    bool falls = last + 1 < graph->code->count && ct_flow_falls_into(graph, last + 1);
    return (falls && !ct_loop_forest_holds(forest, loop, block + 1)) ||
           (target != CT_CODE_NOWHERE && !ct_loop_forest_holds(forest, loop, graph->block_of[target]));
}
