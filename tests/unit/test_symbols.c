#include "unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/kernel_symbols.h"
#include "symbols/names.h"
#include "symbols/space.h"
#include "symbols/units.h"

UNIT_TEST(names_read_as_they_were_written)
{
    static const char *const cases[][2] = {
        {"exp@@GLIBC_2.29", "exp"},
        {"solve.constprop.0.isra.0.cold", "solve"},
        {"solve.llvm.1234567", "solve"},
        {"solve.avx2.1", "solve"},
        {"solve._omp_fn.3", "solve [omp region 3]"},
        {"solve.omp_outlined", "solve [omp region]"},
        {"_ZN5ocean4GridIdE6advectEl.part.0", "ocean::Grid<double>::advect"},
        {"_ZN5ocean4stepEv._omp_fn.0", "ocean::step [omp region 0]"},
        {"_ZN5ocean6advect17h0123456789abcdefE.llvm.42", "ocean::advect"},
        {"_ZN47_$LT$ocean..Grid$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE",
         "<ocean::Grid as core::ops::Drop>::drop"},
        {"_RNvCs1234_5ocean6advect", "ocean::advect"},
        {"__ocean_MOD_advect", "ocean::advect"},
        {"__ocean_MOD_advect._omp_fn.1", "ocean::advect [omp region 1]"},
        {"__ocean.tracers_MOD_mix", "ocean::tracers::mix"},
        {"master.0.advect_", "advect_"},
        {"_ZGVdN4v__ZN3sea3eosEd", "sea::eos"},
        {"_ZGVnN2v_exp", "exp"},
        {"_ZGVZ4mainE5depth", "guard variable for main::depth"},
        {"_ZN3sea4stepEPZNS_4stepEiE20_ZN3sea4stepEi.Frame.actor.cold", "sea::step"},
        {"_ZN3sea4stepEi.resume", "sea::step"},
        {".omp_task_entry..2", "[omp region]"},
        {"main.cleanup", "main.cleanup"},
        {"__ieee754_pow_fma", "pow"},
        {"__exp_finite@GLIBC_2.15", "exp"},
        {"__sincosf_sse2", "sincosf"},
        {"__memmove_avx_unaligned_erms", "memcpy"},
        {"__memmove_generic", "memmove"},
        {"__strcasecmp_l_avx2", "strcasecmp_l"},
        {"__advect_avx2", "__advect_avx2"},
        {"PMPI_Allreduce", "MPI_Allreduce"},
        {"ompi_allreduce_f", "mpi_allreduce"},
        {"pmpi_comm_rank_", "mpi_comm_rank"},
        {"pmpi_allreduce_f08_", "mpi_allreduce"},
        {"ocean_mp_advect_", "ocean::advect"},
        {"_QMoceanFadvectPlimit", "ocean::advect::limit"},
        {"limit.2", "limit"},
        {"gmp_mp_set", "gmp_mp_set"},
        {"net/http.(*Server).Serve", "net/http.(*Server).Serve"},
        {"_ZN99", "_ZN99"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = ct_name_readable(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static CtKernelSymbols *kernel_symbols_of(char *text)
{
    FILE *file = fmemopen(text, strlen(text), "r");
    CtKernelSymbols *symbols = ct_kernel_symbols_read(file);
    fclose(file);
    return symbols;
}

static const char *kernel_function_at(const CtKernelSymbols *symbols, uint64_t address)
{
    CtSymtabEntry entry;
    return ct_kernel_symbols_find(symbols, address, &entry) ? entry.name : NULL;
}

UNIT_TEST(kernel_symbols_reach_to_the_next)
{
    char text[] = "ffffffffc0000000 t ext4_read\t[ext4]\n"
                  "ffffffff81000000 T __pi_memcpy\n"
                  "ffffffff81000000 T memcpy\n"
                  "ffffffff81000020 D jiffies\n"
                  "ffffffff81000040 t schedule\n"
                  "ffffffff81000080 t __pfx_schedule\n"
                  "ffffffff81000090 t schedule\n";
    g_autoptr(CtKernelSymbols) symbols = kernel_symbols_of(text);
    assert_string_equal(kernel_function_at(symbols, 0xffffffff81000088), "__pfx_schedule");
    assert_string_equal(kernel_function_at(symbols, 0xffffffff81000098), "schedule");
    assert_int_equal(ct_kernel_symbols_count_namesakes(symbols, 0xffffffff81000040), 0);
    assert_int_equal(ct_kernel_symbols_count_namesakes(symbols, 0xffffffff81000090), 1);
    assert_string_equal(kernel_function_at(symbols, 0xffffffff8100003f), "memcpy");
    assert_string_equal(kernel_function_at(symbols, 0xffffffffc0000010), "ext4_read");
    assert_null(kernel_function_at(symbols, 0xffffffffa0000000));

    char hidden_text[] = "0000000000000000 T memcpy\n0000000000000000 t schedule\n";
    g_autoptr(CtKernelSymbols) hidden = kernel_symbols_of(hidden_text);
    assert_true(ct_kernel_symbols_are_empty(hidden));
}

/* Against a page-by-page model of what mmap does. */
UNIT_TEST(mappings_replace_what_they_overlap)
{
    enum {
        PAGES = 24,
        PAGE = 0x1000,
    };
    CtImage *images[] = {ct_image_new(&(CtImageSource){.path = "a"}),
                         ct_image_new(&(CtImageSource){.path = "b"})};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(CtSpace) space = ct_space_new();
    CtPlace expected[PAGES] = {0};
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t first = g_rand_int_range(random, 0, PAGES);
        uint64_t end = first + g_rand_int_range(random, 1, MIN(PAGES - first, 6) + 1);
        ct_space_map(space, &(CtMapping){first * PAGE, end * PAGE, round * PAGE, images[round % 2]});
        for (uint64_t page = first; page < end; page++)
            expected[page] = (CtPlace){images[round % 2], (round + page - first) * PAGE};
        for (uint64_t page = 0; page < PAGES; page++) {
            CtPlace place = {0};
            ct_space_resolve(space, page * PAGE, &place);
            assert_memory_equal(&place, &expected[page], sizeof place);
        }
    }
    ct_image_free(images[0]);
    ct_image_free(images[1]);
}

UNIT_TEST(a_truncated_file_reads_as_zeros)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    g_unlink(path);
    assert_int_equal(write(fd, "x", 1), 1);
    g_autoptr(GBytes) bytes = ct_file_map(fd, 1);
    const volatile char *data = g_bytes_get_data(bytes, NULL);
    assert_int_equal(*data, 'x');
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(*data, 0);
    close(fd);
}

static void append(int fd, const char *text, time_t when)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    assert_int_equal(futimens(fd, (struct timespec[]){{when}, {when}}), 0);
}

static const char *name_at(CtJit *jit, time_t when, uint64_t address)
{
    CtSymbol function;
    ct_jit_advance(jit, when * 1000000000);
    return ct_jit_find(jit, address, &function) ? function.name : "";
}

UNIT_TEST(generated_code_is_named_as_of_the_sample)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    CtJitOwner *owner = ct_jit_owner_new(getpid(), "");
    g_free(owner->map_path);
    owner->map_path = g_strdup(path);
    CtJit *jit = ct_jit_new(owner, NULL);
    time_t now = time(NULL);
    append(fd, "1000 100 left by an earlier process\n", now - 3600);
    assert_string_equal(name_at(jit, now, 0x1010), "");

    assert_int_equal(ftruncate(fd, 0), 0);
    lseek(fd, 0, SEEK_SET);
    append(fd, "0x1000 0x100 first one\r\nnonsense\n\n2000 10 ha", now + 1);
    assert_string_equal(name_at(jit, now + 2, 0x1010), "first one");
    assert_string_equal(name_at(jit, now + 2, 0x2000), "");
    append(fd, "lf\n1008 10 second\n", now + 10);
    assert_string_equal(name_at(jit, now + 3, 0x1010), "first one");
    assert_string_equal(name_at(jit, now + 3, 0x2000), "half");
    assert_string_equal(name_at(jit, now + 11, 0x1010), "second");
    assert_string_equal(name_at(jit, now + 11, 0x1080), "");
    ct_jit_free(jit);
    g_unlink(path);
    close(fd);
}

UNIT_TEST(line_tables_name_the_files_that_libdw_does)
{
    g_autoptr(CtBinary) binary = ct_binary_open("", "/proc/self/exe");
    Dwarf *dwarf = ct_binary_begin_dwarf(binary);
    assert_non_null(dwarf);
    CtUnits *units = ct_units_new(binary, dwarf, &(CtSplitSearch){0});
    size_t compared = 0, count;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        Dwarf_Files *files;
        assert_int_equal(dwarf_getsrcfiles(&die, &files, &count), 0);
        const CtLineTable *table = ct_units_line_table(units, &die);
        for (size_t i = 1; i < count; i++, compared++) {
            g_autofree char *path = ct_line_table_path(table, i);
            assert_string_equal(path, dwarf_filesrc(files, i, NULL, NULL));
        }
        assert_null(ct_line_table_path(table, count));
    }
    assert_true(compared > 10);
    ct_units_free(units);
    dwarf_end(dwarf);
}

UNIT_TEST(a_list_of_files_ends_where_its_bytes_do)
{
    /* DWARF 5: one folder, then a claim of 2^35 - 1 files with a name and a folder each. */
    static const char lists[] = "\1\1\10\1/src\0"
                                "\2\1\10\2\13\377\377\377\377\177"
                                "a.c\0\0"
                                "b.c\0\7";
    const size_t whole = sizeof lists - 1, entry_size = 5;
    for (size_t size = 0; size <= whole; size++) {
        g_autofree void *bytes = g_memdup2(lists, size);
        g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(CtLineFile));
        CtLineHeader header = {.version = 5, .names = ct_cursor(bytes, size)};
        ct_line_header_files(&header, &(CtLineSections){0}, NULL, files);
        assert_int_equal(files->len, (size == whole) + (size >= whole - entry_size));
        if (size == whole) {
            assert_string_equal(g_array_index(files, CtLineFile, 0).folder, "/src");
            assert_string_equal(g_array_index(files, CtLineFile, 1).name, "b.c");
            assert_null(g_array_index(files, CtLineFile, 1).folder);
        }
    }
}

static int by_start(const void *a, const void *b)
{
    uint64_t left = ((const CtRange *)a)->start, right = ((const CtRange *)b)->start;
    return (left > right) - (left < right);
}

static void ranges_sort_as_a_stable_sort_does(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(CtRange));
    for (uint64_t i = 0; i < 5000; i++) {
        uint64_t start = (uint64_t)g_rand_int_range(chance, 0, 512) << g_rand_int_range(chance, 0, 56);
        g_array_append_vals(ranges, &(CtRange){start, i}, 1);
    }
    g_autoptr(GArray) expected = g_array_copy(ranges);
    g_array_sort(expected, by_start);
    ct_ranges_sort(ranges);
    assert_memory_equal(ranges->data, expected->data, expected->len * sizeof(CtRange));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_they_were_written),
        cmocka_unit_test(ranges_sort_as_a_stable_sort_does),
        cmocka_unit_test(kernel_symbols_reach_to_the_next),
        cmocka_unit_test(mappings_replace_what_they_overlap),
        cmocka_unit_test(a_truncated_file_reads_as_zeros),
        cmocka_unit_test(generated_code_is_named_as_of_the_sample),
        cmocka_unit_test(line_tables_name_the_files_that_libdw_does),
        cmocka_unit_test(a_list_of_files_ends_where_its_bytes_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
