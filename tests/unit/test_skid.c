/* Skid on results written here, for what a real run cannot be made to do on demand. */
#include <glib/gstdio.h>
#include <string.h>

#include "analysis/annotate/annotate.h"
#include "analysis/annotate/annotation.h"
#include "analysis/annotate/hot_spots.h"
#include "analysis/code/skid.h"
#include "render/annotation.h"
#include "result/writer.h"
#include "unit.h"

typedef struct {
    char *directory;
    char *path;
    CtWriter *writer;
    CtId module;
    CtId event;
    GArray *weights; /* CtId of a location, once for each sample */
    CtResult *result;
    CtCodeCache *code;
    CtSkidModel *model;
} Scene;

static Scene start(CtSkid skid)
{
    Scene scene = {.directory = g_dir_make_tmp(NULL, NULL),
                   .weights = g_array_new(false, false, sizeof(CtId))};
    scene.path = g_build_filename(scene.directory, "skid.ctk", NULL);
    scene.writer = ct_writer_new(scene.path, NULL);
    CtId run = ct_writer_add_run(scene.writer,
                                 &(CtRun){"program", "", "", "", "", "", .rank = -1, .complete = true});
    scene.event = ct_writer_add_event(scene.writer, &(CtEvent){run, "cycles", "0:0x0", "events", 1,
                                                               CT_METHOD_SAMPLED, skid, .coverage = 1});
    scene.module =
        ct_writer_add_module(scene.writer, &(CtModule){"program", "", CT_MODULE_FILE, CT_ARCH_X86_64, ""});
    return scene;
}

#define CODE(bytes) (&(CtBody){(const uint8_t *)(bytes), sizeof(bytes) - 1})

static CtId function(Scene *scene, const char *name, CtFunctionKind kind, uint64_t address,
                     const CtBody *body)
{
    return ct_writer_add_function(
        scene->writer, &(CtFunction){scene->module, 0, name, kind, address, MAX(body->code_size, 1)}, body);
}

static CtId hit(Scene *scene, CtId in, uint64_t address, int samples)
{
    CtId location = ct_writer_add_location(scene->writer, &(CtLocation){in, address});
    for (int i = 0; i < samples; i++) {
        g_array_append_val(scene->weights, location);
        ct_writer_add_measurement(scene->writer,
                                  &(CtMeasurement){scene->event, .value = 1, .location = location});
    }
    return location;
}

static void read_back(Scene *scene)
{
    assert_true(ct_writer_publish(scene->writer, NULL));
    ct_writer_free(scene->writer);
    scene->result = ct_result_open(scene->path, NULL);
    scene->code = ct_code_cache_new(scene->result);
    scene->model = ct_skid_model_new(scene->code, scene->event);
    for (guint i = 0; i < scene->weights->len; i++)
        ct_skid_model_add(scene->model, g_array_index(scene->weights, CtId, i), 1);
}

static void finish(Scene *scene)
{
    ct_skid_model_free(scene->model);
    ct_code_cache_free(scene->code);
    ct_result_free(scene->result);
    g_array_unref(scene->weights);
    g_remove(scene->path);
    g_remove(scene->directory);
    g_free(scene->path);
    g_free(scene->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, finish)

/* Each share as "ADDRESS PERCENT% BLAME[ SHIFT]". */
static void assert_shares(Scene *scene, CtId location, CtId origin, const char *expected)
{
    static const char *const blames[] = {"unmoved", "certain", "repeating", "likely",
                                         "split",   "unknown", "no-code"};
    static const char *const shifts[] = {"", " up", " down"};
    size_t count;
    const CtSkidShare *shares = ct_skid_model_resolve(scene->model, location, origin, &count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%x %.0f%% %s%s", i ? ", " : "", (unsigned)shares[i].address,
                               100 * shares[i].weight, blames[shares[i].blame], shifts[shares[i].shift]);
    assert_string_equal(text->str, expected);
}

UNIT_TEST(a_join_is_split_as_its_predecessors_ran)
{
    g_auto(Scene) scene = start(CT_SKID_NEXT);
    CtId id = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100,
                       CODE("\x74\x06" /* 100 je 108 */
                            "\xff\xc0" /* 102 inc eax */
                            "\xeb\x08" /* 104 jmp 10e */
                            "\x66\x90" /* 106 padding */
                            "\xff\xc8" /* 108 dec eax */
                            "\xeb\x02" /* 10a jmp 10e */
                            "\x66\x90" /* 10c padding */
                            "\xc3"));  /* 10e ret */
    CtId first_arm = hit(&scene, id, 0x104, 300);
    hit(&scene, id, 0x10a, 100);
    CtId after_padding = hit(&scene, id, 0x108, 0), join = hit(&scene, id, 0x10e, 40);
    CtId mid_instruction = hit(&scene, id, 0x101, 0);
    read_back(&scene);
    assert_shares(&scene, first_arm, 0, "102 100% certain");
    assert_shares(&scene, after_padding, 0, "100 100% certain");
    assert_shares(&scene, join, 0, "104 75% split, 10a 25% split");
    assert_shares(&scene, mid_instruction, 0, "101 100% unknown");
}

UNIT_TEST(a_loop_head_goes_to_the_back_edge_and_an_entry_to_its_call)
{
    g_auto(Scene) scene = start(CT_SKID_NEXT);
    CtId spin = function(&scene, "spin", CT_FUNCTION_SYMBOL, 0x100, CODE("\xff\xc9\x75\xfc\xc3"));
    CtId leaf = function(&scene, "leaf", CT_FUNCTION_SYMBOL, 0x110, CODE("\xc3"));
    function(&scene, "tail", CT_FUNCTION_SYMBOL, 0x120, CODE("\xeb\xee"));
    function(&scene, "leaf@plt", CT_FUNCTION_STUB, 0x130, CODE("\xff\x25\x00\x10\x00\x00"));
    CtId caller = function(&scene, "caller", CT_FUNCTION_SYMBOL, 0x140,
                           CODE("\xe8\xbb\xff\xff\xff" /* 140 call spin */
                                "\xe8\xc6\xff\xff\xff" /* 145 call leaf */
                                "\xe8\xd1\xff\xff\xff" /* 14a call tail */
                                "\xe8\xdc\xff\xff\xff" /* 14f call leaf@plt */
                                "\xff\xd0"             /* 154 call rax */
                                "\xc3"));
    CtId head = hit(&scene, spin, 0x100, 1000), entry = hit(&scene, leaf, 0x110, 1);
    CtId from_spin = hit(&scene, caller, 0x144, 0), direct = hit(&scene, caller, 0x149, 0);
    CtId by_tail = hit(&scene, caller, 0x14e, 0), by_stub = hit(&scene, caller, 0x153, 0);
    CtId indirect = hit(&scene, caller, 0x155, 0);
    CtId after_tail = hit(&scene, caller, 0x14f, 0), after_stub = hit(&scene, caller, 0x154, 0);
    read_back(&scene);
    assert_shares(&scene, head, from_spin, "102 100% split");
    assert_shares(&scene, entry, direct, "145 100% certain up");
    assert_shares(&scene, entry, by_tail, "120 100% certain");
    assert_shares(&scene, entry, by_stub, "130 100% likely");
    assert_shares(&scene, entry, indirect, "154 100% likely up");
    assert_shares(&scene, entry, from_spin, "110 100% unknown");
    assert_shares(&scene, entry, 0, "110 100% unknown");
    assert_shares(&scene, after_tail, 0, "110 100% certain down");
    assert_shares(&scene, after_stub, 0, "154 100% unknown");
}

static void check_cold_part(const char *name, CtFunctionKind kind)
{
    g_auto(Scene) scene = start(CT_SKID_NEXT);
    CtId warm = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100, CODE("\x74\x1e\xc3\xc3")); /* je 120 */
    CtId cold = function(&scene, name, kind, 0x120, CODE("\xeb\xe1"));                      /* jmp 103 */
    CtId going = hit(&scene, cold, 0x120, 1), coming_back = hit(&scene, warm, 0x103, 1);
    read_back(&scene);
    assert_shares(&scene, going, 0, "100 100% certain");
    assert_shares(&scene, coming_back, 0, "120 100% certain");
}

UNIT_TEST(cold_parts_are_followed_both_ways)
{
    check_cold_part("f", CT_FUNCTION_FRAGMENT);
    check_cold_part("func@0x120", CT_FUNCTION_EXTENT);
}

UNIT_TEST(repeats_system_calls_and_missing_code)
{
    g_auto(Scene) scene = start(CT_SKID_NEXT);
    CtId id = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100, CODE("\x31\xc0\xf3\xaa\x0f\x05\xc3"));
    CtId kernel = function(&scene, "schedule", CT_FUNCTION_SYMBOL, 0x200, CODE(""));
    CtId on_repeat = hit(&scene, id, 0x102, 9), after_repeat = hit(&scene, id, 0x104, 9);
    CtId after_system_call = hit(&scene, id, 0x106, 9), in_kernel = hit(&scene, kernel, 0x200, 9);
    read_back(&scene);
    assert_shares(&scene, on_repeat, 0, "102 100% repeating");
    assert_shares(&scene, after_repeat, 0, "102 100% certain");
    assert_shares(&scene, after_system_call, 0, "104 100% certain");
    assert_shares(&scene, in_kernel, 0, "200 100% no-code");
}

static CtAnnotation *annotate(Scene *scene)
{
    read_back(scene);
    g_autoptr(CtResults) results = ct_results_new((const char *[]){scene->path, NULL}, NULL);
    CtAnnotation *annotation = ct_annotation_new(&(CtQuery){0}, results, NULL, CT_SYNTAX_INTEL, NULL);
    assert_non_null(annotation);
    return annotation;
}

static void assert_text_has(const CtAnnotation *annotation, const char *pattern)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ct_render_annotation(annotation, &(CtStyle){0}, out);
    fclose(out);
    if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
        fail_msg("no '%s' in:\n%s", pattern, text);
    free(text);
}

#define TWELVE_INCREMENTS                                                                                    \
    "\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0\xff\xc0"

UNIT_TEST(the_window_follows_the_back_edge)
{
    g_auto(Scene) scene = start(CT_SKID_WINDOW);
    CtId id = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100, CODE(TWELVE_INCREMENTS "\x75\xe6\xc3"));
    hit(&scene, id, 0x106, 100);
    g_autoptr(CtAnnotation) annotation = annotate(&scene);
    const CtListing *listing = annotation->listings->pdata[0];
    g_autoptr(GString) window = g_string_new(NULL);
    for (int i = 0; i < listing->count; i++)
        g_string_append_c(window, listing->entries[i].is_candidate ? '<' : '.');
    assert_string_equal(window->str, "<<<...<<<<<<<.");
    assert_text_has(annotation, "100.0%.* < 104 ");
    assert_text_has(annotation, "^< a candidate");
}

UNIT_TEST(precise_samples_stay_and_have_no_window)
{
    g_auto(Scene) scene = start(CT_SKID_WINDOW);
    CtId id = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100, CODE(TWELVE_INCREMENTS));
    ct_writer_add_measurement(scene.writer,
                              &(CtMeasurement){scene.event, .value = 1, .flags = CT_SAMPLE_PRECISE,
                                               .location = hit(&scene, id, 0x106, 0)});
    g_autoptr(CtAnnotation) annotation = annotate(&scene);
    assert_text_has(annotation, "100.0%[^<]* 106 ");
    assert_text_has(annotation, "; precise");
}

UNIT_TEST(a_jump_back_from_a_rare_block_is_no_loop)
{
    g_auto(Scene) scene = start(CT_SKID_NONE);
    CtId id = function(&scene, "f", CT_FUNCTION_SYMBOL, 0x100, CODE("\x74\x03\xff\xc0\xc3\xeb\xfb"));
    hit(&scene, id, 0x102, 10);
    g_autoptr(CtAnnotation) annotation = annotate(&scene);
    assert_null(ct_hottest_loop(annotation).listing);
}

UNIT_TEST(code_that_is_not_stored_lists_its_addresses)
{
    g_auto(Scene) scene = start(CT_SKID_NEXT);
    hit(&scene, function(&scene, "schedule", CT_FUNCTION_SYMBOL, 0x200, CODE("")), 0x200, 10);
    g_autoptr(CtAnnotation) annotation = annotate(&scene);
    assert_text_has(annotation, "100.0%!.* 200 .*\\(no code\\)");
    assert_text_has(annotation, "no code for schedule");
}

/* Data among code decodes as anything at all, with jumps into the middle of instructions. */
UNIT_TEST(random_bytes_lose_no_samples)
{
    enum {
        FUNCTIONS = 40,
        SIZE = 256,
    };
    g_auto(Scene) scene = start(CT_SKID_WINDOW);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t address = SIZE; address <= FUNCTIONS * SIZE; address += SIZE) {
        uint8_t code[SIZE];
        for (int i = 0; i < SIZE; i++)
            code[i] = g_rand_int(random);
        CtFunctionKind kind = g_rand_int_range(random, 0, CT_FUNCTION_UNKNOWN);
        CtId id = function(&scene, "f", kind, address, &(CtBody){code, SIZE});
        for (int i = 0; i < SIZE; i++)
            hit(&scene, id, address + i, 1);
    }
    g_autoptr(CtAnnotation) annotation = annotate(&scene);
    double total = 0;
    for (guint i = 0; i < annotation->table->rows->len; i++)
        total += ((const CtRow *)annotation->table->rows->pdata[i])->cells[0].value;
    assert_float_equal(total, FUNCTIONS * SIZE, 0.01);
    assert_text_has(annotation, "\\.byte +0x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_join_is_split_as_its_predecessors_ran),
        cmocka_unit_test(a_loop_head_goes_to_the_back_edge_and_an_entry_to_its_call),
        cmocka_unit_test(cold_parts_are_followed_both_ways),
        cmocka_unit_test(repeats_system_calls_and_missing_code),
        cmocka_unit_test(the_window_follows_the_back_edge),
        cmocka_unit_test(precise_samples_stay_and_have_no_window),
        cmocka_unit_test(a_jump_back_from_a_rare_block_is_no_loop),
        cmocka_unit_test(code_that_is_not_stored_lists_its_addresses),
        cmocka_unit_test(random_bytes_lose_no_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
