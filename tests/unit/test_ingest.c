/* Feeds ingest made-up samples in this program's own code, and reads back what it stored. */
#include "unit.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "ingest/ingest.h"
#include "result/reader.h"

#ifdef __x86_64__
__asm__(".text\n"
        ".macro function name\n .globl \\name\n .type \\name, @function\n \\name:\n .endm\n"
        ".macro label name\n .globl \\name\n \\name:\n .endm\n"
        "function caller\n call jumper\n"
        "label after_call\n movabs $0xe8000000, %rax\n"
        "label after_lookalike\n ret\n .size caller, .-caller\n"
        "function jumper\n jmp leaf\n .size jumper, .-jumper\n"
        "function leaf\n nop\n ret\n .size leaf, .-leaf\n"
        "function whole\n jz whole.cold\n ret\n .size whole, .-whole\n"
        "function whole.cold\n ud2\n .size whole.cold, .-whole.cold\n");
extern const char after_call[], after_lookalike[], leaf[], cold_part[] __asm__("whole.cold");

static void keep(const CtMeasurement *measurements, size_t count, void *kept)
{
    *(CtMeasurement *)kept = measurements[count - 1];
}

static CtResult *ingest_one(const void *address, const void *top_of_stack, CtMeasurement *measurement)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "result.ctk", NULL);
    g_autoptr(CtWriter) writer = ct_writer_new(path, NULL);
    CtId run = ct_writer_add_run(writer, &(CtRun){"", "", "", "", "", ""});
    CtId event = ct_writer_add_event(writer, &(CtEvent){run, "cpu-clock", "", "ns", 1});
    g_autoptr(CtIngest) ingest = ct_ingest_new(writer, &(CtIngestOptions){run, CT_ARCH_X86_64});
    ct_ingest_attach(ingest, getpid());
    ct_ingest_sample(ingest, &(CtRawSample){.event = event,
                                            .period = 1,
                                            .pid = getpid(),
                                            .tid = getpid(),
                                            .address = (uintptr_t)address,
                                            .stack = (const uint8_t *)&top_of_stack,
                                            .stack_size = sizeof top_of_stack});
    ct_ingest_flush(ingest, true);
    assert_true(ct_writer_publish(writer, NULL));
    CtResult *result = ct_result_open(path, NULL);
    ct_result_scan(result, event, 0, UINT64_MAX, keep, measurement);
    g_unlink(path);
    g_rmdir(folder);
    return result;
}

static unsigned bodies_named(CtResult *result, const char *name)
{
    unsigned count = 0;
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++)
        count +=
            g_str_equal(ct_result_function(result, id)->name, name) && ct_result_body(result, id)->code_size;
    return count;
}

UNIT_TEST(an_entry_sample_knows_its_call_and_the_jump_between)
{
    CtMeasurement measurement = {0};
    g_autoptr(CtResult) result = ingest_one(leaf, after_call, &measurement);
    const CtLocation *origin = ct_result_location(result, measurement.origin);
    const CtFunction *function = ct_result_function(result, origin->function);
    assert_string_equal(function->name, "caller");
    assert_int_equal(origin->address - function->start, 4);
    assert_int_equal(bodies_named(result, "jumper"), 1);
}

UNIT_TEST(other_samples_have_no_origin)
{
    const void *cases[][2] = {{leaf + 1, after_call},
                              {leaf, after_lookalike},
                              {leaf, &cases},
                              {leaf, NULL},
                              {cold_part, after_call}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CtMeasurement measurement = {0};
        g_autoptr(CtResult) result = ingest_one(cases[i][0], cases[i][1], &measurement);
        assert_int_not_equal(measurement.location, 0);
        assert_int_equal(measurement.origin, 0);
    }
}

UNIT_TEST(whatever_ran_before_a_sample_is_stored)
{
    CtMeasurement measurement;
    g_autoptr(CtResult) returned = ingest_one(after_call, NULL, &measurement);
    assert_int_equal(bodies_named(returned, "jumper"), 1);
    assert_int_equal(bodies_named(returned, "leaf"), 1);
    g_autoptr(CtResult) cold = ingest_one(cold_part, NULL, &measurement);
    assert_int_equal(bodies_named(cold, "whole"), 2);
    assert_int_equal(bodies_named(cold, "leaf"), 0);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef __x86_64__
        cmocka_unit_test(an_entry_sample_knows_its_call_and_the_jump_between),
        cmocka_unit_test(other_samples_have_no_origin),
        cmocka_unit_test(whatever_ran_before_a_sample_is_stored),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
