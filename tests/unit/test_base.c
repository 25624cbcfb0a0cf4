#include "unit.h"

#include <math.h>

#include "base/cursor.h"
#include "base/number.h"
#include "base/suggest.h"
#include "base/text.h"

UNIT_TEST(cursor_stays_where_it_failed)
{
    const uint8_t bytes[] = {0x34, 0x12, 0xac, 0x02, 'a', 0, 'b'};
    CtCursor cursor = ct_cursor(bytes, sizeof bytes);
    assert_int_equal(ct_cursor_u16(&cursor), 0x1234);
    assert_int_equal(ct_cursor_varint(&cursor), 300);
    assert_string_equal(ct_cursor_string(&cursor), "a");
    assert_false(cursor.failed);
    assert_string_equal(ct_cursor_string(&cursor), "");
    assert_int_equal(ct_cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor.offset, 6);
}

UNIT_TEST(numbers_print_in_every_style)
{
    static const struct {
        double value;
        const char *styles[4];
    } cases[] = {
        {13e9, {"13.0G", "1.30e10", "13,000,000,000", "13000000000"}},
        {999600, {"1.00M", "1.00e6", "999,600", "999600"}},
        {-123456, {"-123k", "-1.23e5", "-123,456", "-123456"}},
        {42, {"42", "4.20e1", "42", "42"}},
        {0, {"0", "0.00e0", "0", "0"}},
        {1.5, {"1.50", "1.50e0", "1.50", "1.50"}},
        {0.00123, {"0.00123", "1.23e-3", "0.00123", "0.00123"}},
        {NAN, {"-", "-", "-", "-"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        for (int style = 0; style < 4; style++)
            assert_string_equal(ct_format_number(cases[i].value, style).text, cases[i].styles[style]);
}

UNIT_TEST(counts_parse_as_people_type_them)
{
    uint64_t count;
    static const char *const good[] = {"1100000", "1.1M", "1.1e6", "1,100,000", "1100k", "0x10c8e0"};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(ct_parse_count(good[i], &count));
        assert_int_equal(count, 1100000);
    }
    static const char *const bad[] = {"", "-1", "1.5", "1,5", "nan", "1e99", "12x", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(ct_parse_count(bad[i], &count));
}

UNIT_TEST(suggestions_are_near_or_absent)
{
    static const char *const names[] = {"function", "module", "line", "file", NULL};
    static const char *const cases[][2] = {
        {"fucntion", " Did you mean 'function'?"},
        {"MOD", " Did you mean 'module'?"},
        {"fine", " Did you mean 'line' or 'file'?"},
        {"banana", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *sentence = ct_suggest(cases[i][0], names);
        assert_string_equal(sentence, cases[i][1]);
    }
}

UNIT_TEST(escapes_and_bad_bytes_become_text)
{
    g_autofree char *text = ct_text_printable("a\033[2J\xff\n");
    assert_string_equal(text, "a\\x1b[2J\xef\xbf\xbd\\x0a");
    assert_int_equal(ct_text_width("a\xe6\xb5\xb7"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cursor_stays_where_it_failed),      cmocka_unit_test(numbers_print_in_every_style),
        cmocka_unit_test(counts_parse_as_people_type_them),  cmocka_unit_test(suggestions_are_near_or_absent),
        cmocka_unit_test(escapes_and_bad_bytes_become_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
