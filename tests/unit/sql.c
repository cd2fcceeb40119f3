#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"
#include "collector/requests/names.h"

/* The copy has no room to spare, so that a sanitizer sees a read past its end. */
static const char *name_of(const char *sql, size_t size, bool is_cut)
{
	static struct name_text text;
	char *copy = malloc(size ?: 1);

	assert_non_null(copy);
	memcpy(copy, sql, size);
	sql_name((struct strview){copy, size}, is_cut, &text);
	free(copy);
	assert_in_range(text.size, 1, REQUEST_NAME_MAX);
	text.bytes[text.size] = '\0';
	return text.bytes;
}

static void check(const char *sql, const char *expected)
{
	assert_string_equal(name_of(sql, strlen(sql), false), expected);
}

static void strings_go(UNUSED void **state)
{
	check("SELECT 'a', '', 'it''s', '--', '/*', '\"' FROM t", "SELECT ?, ?, ?, ?, ?, ? FROM t");
	check("SELECT E'a\\'b', e'\\\\', B'01', x'ff', N'a', U&'a' FROM t",
	      "SELECT ?, ?, ?, ?, ?, U&? FROM t");
	check("SELECT date'2020-01-01', 'a'::text", "SELECT date?, ?::text");
	check("SELECT $$a'b$$, $x$ $$ $y$ $x$, a$b FROM t", "SELECT ?, ?, a$b FROM t");
	check("ALTER ROLE app PASSWORD 'a';", "ALTER ROLE app PASSWORD ?");
	check("SELECT \"it's\", \"a\"\"1\" FROM t2", "SELECT \"it's\", \"a\"\"1\" FROM t2");
}

static void a_string_with_no_sure_end_ends_the_name(UNUSED void **state)
{
	check("SELECT 'a\\' secret ', 1", "SELECT ?...");
	check("SELECT 'O'Brien secret'", "SELECT ?...");
	check("SELECT 'secret", "SELECT ?...");
	check("SELECT $a$ secret $b$", "SELECT ?...");
}

static void numbers_and_parameters_go(UNUSED void **state)
{
	check("SELECT 1, 1.5, .5, 1e-9, 0xFF, 1_000, $12", "SELECT ?, ?, ?, ?, ?, ?, ?");
	check("SELECT -1, a-1, a - 1, (a)-1, a + -1", "SELECT ?, a-?, a - ?, (a)-?, a + ?");
	check("UPDATE t SET a = true, b=NULL WHERE c IS NULL",
	      "UPDATE t SET a = ?, b=? WHERE c IS NULL");
}

static void numbered_cursors_and_savepoints_go(UNUSED void **state)
{
	check("DECLARE temp1 NO SCROLL CURSOR FOR SELECT a1 FROM t2",
	      "DECLARE ? NO SCROLL CURSOR FOR SELECT a1 FROM t2");
	check("FETCH FORWARD 256 FROM temp1", "FETCH FORWARD ? FROM ?");
	check("close \"_django_curs_14_sync_1\"; SELECT a1", "close ?; SELECT a1");
	check("BEGIN;SAVEPOINT sa_savepoint_1", "BEGIN;SAVEPOINT ?");
	check("ROLLBACK TO s1; RELEASE SAVEPOINT s1", "ROLLBACK TO ?; RELEASE SAVEPOINT ?");
	check("DEALLOCATE pdo_stmt_0000001a", "DEALLOCATE ?");
	check("MOVE ALL IN orders", "MOVE ALL IN orders");
	check("SELECT close FROM t2", "SELECT close FROM t2");
}

static void comments_and_layout_go(UNUSED void **state)
{
	check("/* a /* it's */ b */ SELECT\n\ta -- it's\r\nFROM/**/t ; ", "SELECT a FROM t");
	check("SELECT f( E'a' ,b )", "SELECT f(?, b)");
	check("BEGIN; SELECT 1; END;", "BEGIN; SELECT ?; END");
	check(" -- ping", "(empty query)");
}

static void lists_read_the_same_at_any_length(UNUSED void **state)
{
	check("a IN (1)", "a IN (?)");
	check("a In ( 1,-2 , 'c', NULL, $1) AND f(1, 2)", "a In (?) AND f(?, ?)");
	check("a IN ('a'::uuid, 'b'::uuid, 'c'::uuid)", "a IN (?::uuid)");
	check("(a, b) IN ((1, 2), (3, 4), (5, 6))", "(a, b) IN ((?, ?))");
	check("a IN (SELECT min(1, 2), b)", "a IN (SELECT min(?, ?), b)");
	check("ARRAY[[1, 2], [3, 4]]", "ARRAY[[?]]");
	check("VALUES (1, 'a', true),(2, NULL, false), (3,'c',TRUE) RETURNING id",
	      "VALUES (?, ?, ?) RETURNING id");
	check("VALUES (1, now()), (2, now()), (3, DEFAULT)", "VALUES (?, now()), (?, DEFAULT)");
}

static void no_cut_shows_a_value(UNUSED void **state)
{
	static const char sql[] =
		"SELECT 'Z''Z', E'Z\\'Z', $a$Z$$Z$a$, 77.7e+7 /* Z /* Z */ Z */ -- Z\n"
		"FROM \"t\" WHERE a IN (7, 'Z')";

	for (size_t size = 0; size < sizeof(sql); size++) {
		const char *name = name_of(sql, size, true);

		assert_null(strpbrk(name, "Z7"));
		assert_string_equal(name + strlen(name) - 3, "...");
	}
	assert_string_equal(name_of("a IN (1, 2, 3", 13, true), "a IN (?...");
	assert_string_equal(name_of("a IN (1, 2, ", 12, true), "a IN (?...");
}

static void a_long_statement_is_cut(UNUSED void **state)
{
	static const char *const parts[] = {"a,", "(", "[", ")", "IN(1,", "[a,,", "'Z'+"};
	char sql[SQL_KEPT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		for (size_t at = 0; at < sizeof(sql); at++)
			sql[at] = parts[i][at % strlen(parts[i])];

		const char *name = name_of(sql, sizeof(sql), false);

		assert_null(strchr(name, 'Z'));
		assert_string_equal(name + strlen(name) - 3, "...");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_go),
		cmocka_unit_test(a_string_with_no_sure_end_ends_the_name),
		cmocka_unit_test(numbers_and_parameters_go),
		cmocka_unit_test(numbered_cursors_and_savepoints_go),
		cmocka_unit_test(comments_and_layout_go),
		cmocka_unit_test(lists_read_the_same_at_any_length),
		cmocka_unit_test(no_cut_shows_a_value),
		cmocka_unit_test(a_long_statement_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
