/* Which saved ceilings a machine finds. The test's own folder is the cache. */
#include <unistd.h>

#include "base/number.h"
#include "collect/ceilings/saved.h"
#include "unit.h"

static const CtRun node = {
    .host = "node1", .cpu_id = "GenuineIntel-6-8F-8", .cpu_name = "Xeon", .literals = "num_cpus=8"};

static void save(const CtRun *machine, const char *cpus, unsigned threads, double rate)
{
    g_autoptr(GArray) allowed = ct_parse_ranges(cpus);
    CtCeilings ceilings = {.one[CT_CEILING_MEMORY] = rate, .threads = threads};
    assert_true(ct_ceilings_save(machine, allowed, &ceilings, NULL));
}

static double load(const CtRun *machine, const char *cpus)
{
    g_autoptr(GArray) allowed = cpus ? ct_parse_ranges(cpus) : NULL;
    return ct_ceilings_load(machine, allowed).one[CT_CEILING_MEMORY];
}

UNIT_TEST(machines_that_share_a_home_keep_their_own)
{
    CtRun neighbour = node, resized = node, recorded = node;
    neighbour.host = "node2";
    resized.literals = "num_cpus=16";
    recorded.literals = "core_wide=1,num_cpus=8,ceiling_threads=1";
    save(&node, "0-7", 8, 20e9);
    assert_true(load(&neighbour, NULL) == 0 && load(&resized, NULL) == 0);
    save(&neighbour, "0-7", 8, 10e9);
    assert_true(load(&recorded, NULL) == 20e9 && load(&neighbour, NULL) == 10e9);
}

UNIT_TEST(a_part_of_the_machine_does_not_stand_for_the_whole)
{
    CtRun machine = node;
    machine.host = "node3";
    save(&machine, "2-3", 2, 15e9);
    assert_true(load(&machine, "3") == 15e9 && load(&machine, "0-7") == 0);
    save(&machine, "0-7", 8, 20e9);
    save(&machine, "4", 1, 5e9);
    assert_true(load(&machine, "4") == 20e9);
}

UNIT_TEST(a_file_that_is_cut_off_gives_none)
{
    save(&node, "0-7", 8, 20e9);
    g_autoptr(GDir) folder = g_dir_open("clocktick/ceilings", 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename("clocktick/ceilings", name, NULL);
        g_autofree char *text = NULL;
        gsize size;
        assert_true(g_file_get_contents(path, &text, &size, NULL));
        assert_int_equal(truncate(path, (off_t)size - 3), 0);
    }
    assert_true(load(&node, NULL) == 0);
}

int main(void)
{
    g_autofree char *here = g_get_current_dir();
    g_setenv("XDG_CACHE_HOME", here, true);
    g_unsetenv("CLOCKTICK_CEILINGS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machines_that_share_a_home_keep_their_own),
        cmocka_unit_test(a_part_of_the_machine_does_not_stand_for_the_whole),
        cmocka_unit_test(a_file_that_is_cut_off_gives_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
