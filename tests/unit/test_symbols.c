#include "unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/names.h"
#include "symbols/space.h"
#include "symbols/symtab.h"

UNIT_TEST(names_read_as_they_were_written)
{
    static const char *const cases[][2] = {
        {"exp@@GLIBC_2.29", "exp"},
        {"solve.constprop.0.isra.0.cold", "solve"},
        {"solve.llvm.1234567", "solve"},
        {"solve.avx2.1", "solve.avx2"},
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
        {"__ocean.tracers_MOD_mix", "tracers::mix"},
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

UNIT_TEST(kernel_symbols_reach_to_the_next)
{
    char text[] = "ffffffffc0000000 t ext4_read\t[ext4]\n"
                  "ffffffff81000000 T __pi_memcpy\n"
                  "ffffffff81000000 T memcpy\n"
                  "ffffffff81000020 D jiffies\n"
                  "ffffffff81000040 t schedule\n";
    g_autoptr(GArray) symtab = ct_symtab_from_kallsyms(text);
    assert_string_equal(((CtSymtabEntry *)ct_ranges_find(symtab, 0xffffffff8100003f))->name, "memcpy");
    assert_string_equal(((CtSymtabEntry *)ct_ranges_find(symtab, 0xffffffffc0000010))->name, "ext4_read");
    assert_null(ct_ranges_find(symtab, 0xffffffffa0000000));

    char hidden_text[] = "0000000000000000 T memcpy\n0000000000000000 t schedule\n";
    g_autoptr(GArray) hidden = ct_symtab_from_kallsyms(hidden_text);
    assert_int_equal(hidden->len, 0);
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
    CtJit *jit = ct_jit_new(getpid(), "", path, NULL);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_they_were_written),
        cmocka_unit_test(kernel_symbols_reach_to_the_next),
        cmocka_unit_test(mappings_replace_what_they_overlap),
        cmocka_unit_test(a_truncated_file_reads_as_zeros),
        cmocka_unit_test(generated_code_is_named_as_of_the_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
