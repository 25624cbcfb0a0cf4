/* What is worked out from a region's counters, against a count of each block by hand. */
#include "exact/counter_traits.h"
#include "phases/clusterer.h"
#include "unit.h"

/* A loop of HEAD, then LEFT or RIGHT, then TAIL. Its two sides are equally long, and TAIL is waiting. */
enum {
    HEAD,
    LEFT,
    RIGHT,
    TAIL,
    THROUGH_RIGHT, /* the region's counters */
    ROUND_AGAIN,
    LEAVE,
    COUNTER_COUNT,
};

static const uint8_t lengths[] = {[HEAD] = 3, [LEFT] = 20, [RIGHT] = 20, [TAIL] = 2};
static const CtVertex vertices[] = {{0}, {HEAD, 0, 1}, {LEFT, 1, 1}, {TAIL, 2, 1}};
static const CtCountedEdge edges[] = {{RIGHT, 1, 2}, {CT_NO_BLOCK, 3, 0}, {CT_NO_BLOCK, 3, 0}};

/* The region is a child's, and its blocks are the parent's. */
static CtCounterTraits *parent, *traits;

static int set_up(void **state G_GNUC_UNUSED)
{
    parent = ct_counter_traits_new(NULL, 0);
    for (int block = HEAD; block <= TAIL; block++)
        ct_counter_traits_add_block(parent, ct_feature("loop", block), lengths[block], block == TAIL);
    traits = ct_counter_traits_new(parent, THROUGH_RIGHT);
    CtCounterPlan plan = {vertices, G_N_ELEMENTS(vertices), edges, G_N_ELEMENTS(edges)};
    ct_counter_traits_add_region(traits, &plan, HEAD);
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    ct_counter_traits_free(traits);
    ct_counter_traits_free(parent);
    return 0;
}

static GArray *counts_of(const int64_t values[COUNTER_COUNT])
{
    GArray *counts = g_array_new(false, false, sizeof(CtBlockCount));
    for (uint32_t i = 0; i < COUNTER_COUNT; i++)
        g_array_append_vals(counts, &(CtBlockCount){i, values[i]}, values[i] != 0);
    return counts;
}

static GArray *in_fragments(int64_t lefts, int64_t rights)
{
    return counts_of((int64_t[COUNTER_COUNT]){lefts + rights, lefts, rights, lefts + rights});
}

static GArray *in_region(int64_t lefts, int64_t rights)
{
    return counts_of((int64_t[COUNTER_COUNT]){[THROUGH_RIGHT] = rights, lefts + rights - 1, 1});
}

static void totals_are_exact(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) counts = in_region(700, 300);
    CtInstructionTotals totals = ct_counter_traits_total(traits, counts);
    assert_int_equal(totals.all, 25000);
    assert_int_equal(totals.work, 23000);
}

static void both_tiers_have_one_signature(void **state G_GNUC_UNUSED)
{
    static CtSparseSignature first, second;
    g_autoptr(GArray) blocks = in_fragments(700, 300);
    g_autoptr(GArray) counters = in_region(700, 300);
    ct_counter_traits_sign(traits, blocks, 100, &first);
    ct_counter_traits_sign(traits, counters, 100, &second);
    assert_int_equal(second.sum, 2 * 23000);
    assert_memory_equal(first.bins, second.bins, sizeof first.bins);
}

static void paths_of_equal_length_differ(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) usual = in_region(700, 300);
    g_autoptr(GArray) longer = in_region(1390, 610);
    g_autoptr(GArray) shifted = in_region(660, 340); /* at a distance of 800 / 23000 */
    assert_true(ct_counter_traits_are_alike(traits, usual, 23000, longer, 46000, 0.03F));
    assert_false(ct_counter_traits_are_alike(traits, usual, 23000, shifted, 23000, 0.03F));
}

static void each_founder_is_found_again(void **state G_GNUC_UNUSED)
{
    static CtSparseSignature signature;
    CtClusterer *clusterer = ct_clusterer_new();
    for (int round = 0; round < 2; round++) {
        for (guint loop = 1; loop <= 40; loop++) {
            ct_sparse_signature_empty(&signature);
            for (int block = 0; block < 8; block++)
                ct_sparse_signature_add(&signature, ct_feature("loop", 8 * loop + block),
                                        100 + round * block);
            assert_int_equal(ct_clusterer_find(clusterer, &signature, loop - 1), round ? loop : 0);
            if (round == 0)
                assert_int_equal(ct_clusterer_add(clusterer, &signature, 8), loop);
        }
    }
    ct_clusterer_free(clusterer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_exact),
        cmocka_unit_test(both_tiers_have_one_signature),
        cmocka_unit_test(paths_of_equal_length_differ),
        cmocka_unit_test(each_founder_is_found_again),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
