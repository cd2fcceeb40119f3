#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"
#include "base/text.h"

static void check_written(const char *text, enum text_target target, const char *expected)
{
	char written[256] = "";
	FILE *out = fmemopen(written, sizeof(written), "w");

	text_write(out, text, target);
	fclose(out);
	assert_string_equal(written, expected);
}

static void check_fit(const char *text, size_t size, size_t width, const char *expected)
{
	char *copy = malloc(size);

	assert_int_equal(text_fit(copy, size, text, width), text_width(expected));
	assert_string_equal(copy, expected);
	free(copy);
}

static void harmful_text_shows_as_escapes(UNUSED void **state)
{
	check_written("a\x1b[2J\t\r\n\x7f", TEXT_TERMINAL, "a\\x1b[2J\\t\\r\\n\\x7f");
	check_written("\xc2\x9b \xef\xbf\xbf", TEXT_TERMINAL, "\\u009b \\uffff");
	check_written("<a b='c'>&\"\x01", TEXT_XML, "&#60;a b=&#39;c&#39;&#62;&#38;&#34;\\x01");
	check_written("\"\\\n</", TEXT_JSON, "\\\"\\\\\\u000a\\u003c/");
	check_written("é日本😀", TEXT_TERMINAL, "é日本😀");
}

static void each_byte_that_is_not_utf8_shows_alone(UNUSED void **state)
{
	check_written("\xc0\xaf", TEXT_TERMINAL, "\\xc0\\xaf");          /* overlong */
	check_written("\xed\xa0\x80", TEXT_TERMINAL, "\\xed\\xa0\\x80"); /* a surrogate */
	check_written("\xf4\x90\x80\x80", TEXT_TERMINAL, "\\xf4\\x90\\x80\\x80");
	check_written("\xe6\x97<", TEXT_XML, "\\xe6\\x97&#60;");
	check_written("é\xe6\x97", TEXT_JSON, "é\\\\xe6\\\\x97");
}

static void width_is_in_columns(UNUSED void **state)
{
	assert_int_equal(text_width("日本"), 4);
	assert_int_equal(text_width("e\xcc\x81"), 1);
	assert_int_equal(text_width("\xff\n"), 6);
}

static void cuts_fall_between_characters(UNUSED void **state)
{
	check_fit("abcde", 64, 5, "abcde");
	check_fit("abcdef", 64, 5, "abcd…");
	check_fit("日本語", 64, 4, "日…");
	check_fit("ab\x1b", 64, 5, "ab…");
	check_fit("abcdefgh", 6, 64, "ab…");
	check_fit("abc", 4, 1, "…");
	check_fit("abc", 4, 0, "");
}

static void padding_fills_the_width(UNUSED void **state)
{
	char written[64] = "";
	FILE *out = fmemopen(written, sizeof(written), "w");

	text_write_padded(out, "日本語", 4, TEXT_LEFT);
	text_write_padded(out, "é", 3, TEXT_RIGHT);
	fclose(out);
	assert_string_equal(written, "日…   é");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(harmful_text_shows_as_escapes),
		cmocka_unit_test(each_byte_that_is_not_utf8_shows_alone),
		cmocka_unit_test(width_is_in_columns),
		cmocka_unit_test(cuts_fall_between_characters),
		cmocka_unit_test(padding_fills_the_width),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
