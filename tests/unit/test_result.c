#include "unit.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "result/reader.h"
#include "result/writer.h"

enum {
    MANY = 40000, /* more than two chunks */
};

static CtMeasurement nth_measurement(uint32_t n)
{
    return (CtMeasurement){
        .event = 1,
        .time = n * 1000003ULL,
        .value = n % 2 ? G_MAXINT64 - n : -(int64_t)n,
        .location = n + 1,
        .cpu = n % 3,
        .stack_end = n % CT_STACK_END_COUNT,
    };
}

static void add_measurements(CtWriter *writer, uint32_t from, uint32_t to)
{
    for (uint32_t n = from; n < to; n++) {
        ct_writer_add_location(writer, &(CtLocation){0, G_MAXUINT64 - n * 0x9e3779b97f4a7c15});
        CtMeasurement measurement = nth_measurement(n);
        ct_writer_add_measurement(writer, &measurement);
    }
}

static CtWriter *start_result(const char *path, const char *command)
{
    CtWriter *writer = ct_writer_new(path, NULL);
    assert_non_null(writer);
    CtId run = ct_writer_add_run(writer, &(CtRun){.command = command, .rank = -1});
    ct_writer_add_event(writer, &(CtEvent){.run = run, .name = "cycles", .scale = 0.5});
    return writer;
}

static void check_measurements(const CtMeasurement *measurements, size_t count, void *data)
{
    uint32_t *seen = data;
    for (size_t i = 0; i < count; i++) {
        CtMeasurement expected = nth_measurement((*seen)++);
        assert_int_equal(measurements[i].time, expected.time);
        assert_int_equal(measurements[i].value, expected.value);
        assert_int_equal(measurements[i].location, expected.location);
        assert_int_equal(measurements[i].cpu, expected.cpu);
        assert_int_equal(measurements[i].stack_end, expected.stack_end);
    }
}

static void assert_holds(const char *path, const char *command, uint32_t count)
{
    g_autoptr(CtResult) result = ct_result_open(path, NULL);
    assert_non_null(result);
    assert_string_equal(ct_result_run(result, 1)->command, command);
    uint32_t seen = 0;
    ct_result_scan(result, 1, 0, G_MAXUINT64, check_measurements, &seen);
    assert_int_equal(seen, count);
    assert_int_equal(ct_result_location(result, count)->address,
                     G_MAXUINT64 - (count - 1) * 0x9e3779b97f4a7c15);
    assert_int_equal(ct_result_notes(result)->len, 0);
}

UNIT_TEST(bodies_and_sources_come_back)
{
    g_autoptr(CtWriter) writer = start_result("body.ctk", "model");
    g_autoptr(GBytes) text = g_bytes_new_static("x = 1\n", 6);
    CtId file = ct_writer_add_file(writer, "/src/a.f90", text, "");
    const CtSpan spans[] = {{2, file, 90, 0}, {3, file, 7, 1}};
    const CtBody body = {(const uint8_t *)"\x90\0\x90\xc3", 4, spans, 2, &(CtInline){"flux", 0, file, 91}, 1,
                         &(CtReference){1, "grid"},         1};
    CtId function = ct_writer_add_function(writer, &(CtFunction){.name = "advect", .start = 0x1000}, &body);
    assert_true(ct_writer_publish(writer, NULL));

    g_autoptr(CtResult) result = ct_result_open("body.ctk", NULL);
    const CtBody *read = ct_result_body(result, function);
    assert_memory_equal(read->code, body.code, 4);
    assert_string_equal(read->inlines[0].name, "flux");
    assert_string_equal(read->references[0].name, "grid");
    assert_int_equal(ct_result_span(result, function, 0x1001)->line, 0);
    assert_int_equal(ct_result_span(result, function, 0x1002)->line, 90);
    assert_int_equal(ct_result_span(result, function, 0x1003)->inlined, 1);
    assert_true(g_bytes_equal(ct_result_source(result, file), text));
    assert_int_equal(ct_result_body(result, 0)->code_size, 0);
}

UNIT_TEST(an_unpublished_writer_harms_nothing)
{
    g_autoptr(CtWriter) first = start_result("kept.ctk", "first");
    add_measurements(first, 0, MANY);
    assert_true(ct_writer_publish(first, NULL));
    ct_writer_free(start_result("kept.ctk", "second"));
    assert_holds("kept.ctk", "first", MANY);
    assert_false(g_file_test("kept.ctk.old", G_FILE_TEST_EXISTS));
}

UNIT_TEST(a_killed_writer_leaves_its_last_commit)
{
    pid_t child = fork();
    if (child == 0) {
        CtWriter *writer = start_result("killed.ctk", "killed");
        add_measurements(writer, 0, MANY);
        ct_writer_publish(writer, NULL);
        /* Enough to overflow SQLite's cache, so that the file itself holds half a transaction. */
        for (int i = 0; i < 4000; i++)
            ct_writer_add_note(writer, "%d%4000s", i, "");
        add_measurements(writer, MANY, 2 * MANY);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    assert_holds("killed.ctk", "killed", MANY);
    assert_true(g_file_test("killed.ctk-journal", G_FILE_TEST_EXISTS));

    g_autoptr(CtWriter) next = start_result("killed.ctk", "next");
    add_measurements(next, 0, 5);
    assert_true(ct_writer_publish(next, NULL));
    assert_holds("killed.ctk", "next", 5);
    assert_holds("killed.ctk.old", "killed", MANY);
}

static void add_values(const CtMeasurement *measurements, size_t count, void *data)
{
    int64_t *rows_and_sum = data;
    for (size_t i = 0; i < count; i++) {
        rows_and_sum[0]++;
        rows_and_sum[1] += measurements[i].value * measurements[i].cluster;
    }
}

UNIT_TEST(many_commits_lose_nothing_and_summed_events_stay_small)
{
    g_autoptr(CtWriter) writer = start_result("long.ctk", "long");
    CtId summed = ct_writer_add_event(writer, &(CtEvent){.name = "instructions"});
    ct_writer_keep_summed(writer, summed);
    assert_true(ct_writer_publish(writer, NULL));
    for (uint64_t second = 1; second <= 100; second++) {
        for (CtId event = 1; event <= summed; event++)
            for (CtId cluster = 1; cluster <= 3; cluster++)
                ct_writer_add_measurement(writer,
                                          &(CtMeasurement){event, second, 1, second, .cluster = cluster});
        assert_true(ct_writer_commit(writer, NULL));
    }
    g_autoptr(CtResult) result = ct_result_open("long.ctk", NULL);
    for (CtId event = 1; event <= summed; event++) {
        int64_t rows_and_sum[2] = {0};
        ct_result_scan(result, event, 0, G_MAXUINT64, add_values, rows_and_sum);
        assert_int_equal(rows_and_sum[1], 5050 * 6);
        assert_in_range(rows_and_sum[0], event == summed ? 3 : 300, event == summed ? 9 : 300);
    }
}

static void add_by_stack(const CtMeasurement *measurements, size_t count, void *data)
{
    int64_t *sums = data;
    for (size_t i = 0; i < count; i++)
        sums[measurements[i].stack] += measurements[i].value;
}

UNIT_TEST(summing_keeps_stacks_apart)
{
    g_autoptr(CtWriter) writer = start_result("stacks.ctk", "stacks");
    CtId summed = ct_writer_add_event(writer, &(CtEvent){.name = "calls"});
    CtId stack = ct_writer_add_frame(writer, &(CtFrame){0});
    ct_writer_keep_summed(writer, summed);
    assert_true(ct_writer_publish(writer, NULL));
    for (uint64_t second = 1; second <= 10; second++) {
        ct_writer_add_measurement(writer, &(CtMeasurement){summed, second, 1, 1});
        ct_writer_add_measurement(writer, &(CtMeasurement){summed, second, 1, 7, .stack = stack});
        assert_true(ct_writer_commit(writer, NULL));
    }
    g_autoptr(CtResult) result = ct_result_open("stacks.ctk", NULL);
    g_autofree int64_t *sums = g_new0(int64_t, stack + 1);
    ct_result_scan(result, summed, 0, G_MAXUINT64, add_by_stack, sums);
    assert_int_equal(sums[0], 10);
    assert_int_equal(sums[stack], 70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_and_sources_come_back),
        cmocka_unit_test(many_commits_lose_nothing_and_summed_events_stay_small),
        cmocka_unit_test(summing_keeps_stacks_apart),
        cmocka_unit_test(an_unpublished_writer_harms_nothing),
        cmocka_unit_test(a_killed_writer_leaves_its_last_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
