/* The names of routes and of child processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "collector/requests/names.h"

static struct name_text text;

static const char *made_name(void)
{
	text.bytes[text.size] = '\0';
	return text.bytes;
}

static bool name_route(struct map *routes, const char *host, const char *line, bool learn)
{
	char padded[2][256] = {"", ""};

	snprintf(padded[0], sizeof(padded[0]), "%s", host);
	snprintf(padded[1], sizeof(padded[1]), "%s", line);
	return route_name(routes, (struct route){strview_of(padded[0]), strview_of(padded[1])},
			  learn, &text);
}

static void values_become_ids(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{"GET /", "GET /"},
		{"GET /v1/oauth2/getUserById/", "GET /v1/oauth2/getUserById/"},
		{"GET /orders/12/items/3.json", "GET /orders/{id}/items/{id}.json"},
		{"PUT /a/123e4567-e89b-12d3-a456-426614174000", "PUT /a/{id}"},
		{"GET /a/deadbeefcafe/2027-01-02", "GET /a/{id}/{id}"},
		{"GET /reset/aZ3kQ9xP/eyJhbGciOiJIUzI1NiJ9.e30.abcDEF", "GET /reset/{id}/{id}"},
		{"GET /users/ann@mail.org", "GET /users/{id}"},
		{"GET /a%20b.txt/cart;key=top.sec", "GET /{id}/{id}"},
		{"GET /\x1b[2J/\xff", "GET /{id}/{id}"},
		{"GET /a?key=secret/b", "GET /a"},
		{"GET /a#secret", "GET /a"},
		{"GET http://ann:secret@shop/a", "GET /a"},
		{"GET http://ann:secret@shop", "GET /"},
		{"OPTIONS *", "OPTIONS *"},
		{"SECRET /a", "OTHER /a"},
		{"GET /a/a/a/a/a/a/a/a/a/a/a/a/b/c", "GET /a/a/a/a/a/a/a/a/a/a/a/a/..."},
		{"GET /rates/1", "GET billing:8080/rates/{id}", "billing:8080"},
		{"GET /a", "GET {id}/a", "ann:secret@shop"},
	};
	struct map routes = {0};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		name_route(&routes, cases[i][2] ?: "", cases[i][0], true);
		assert_string_equal(made_name(), cases[i][1]);
	}
	routes_finish(&routes);
}

static void many_words_in_one_place_fold(void **state UNUSED)
{
	struct map routes = {0};
	char line[64];

	for (int i = 0; i < 200; i++) {
		snprintf(line, sizeof(line), "GET /users/%c%c/posts", 'a' + i / 26, 'a' + i % 26);
		/* Once its name is fixed, it need not wait for its answer. */
		assert_int_equal(name_route(&routes, "", line, false), i > 32);
		name_route(&routes, "", line, true);
		assert_string_equal(made_name(), i < 32 ? line : "GET /users/{id}/posts");
	}
	name_route(&routes, "", "GET /users/aa/posts", true);
	assert_string_equal(made_name(), "GET /users/aa/posts");
	routes_finish(&routes);
}

static void many_hosts_fold_no_served_route(void **state UNUSED)
{
	struct map routes = {0};
	char host[64];

	for (int i = 0; i < 200; i++) {
		snprintf(host, sizeof(host), "shop%d", i);
		name_route(&routes, host, "GET /", true);
	}
	assert_string_equal(made_name(), "GET {id}/");
	name_route(&routes, "", "GET /orders", true);
	assert_string_equal(made_name(), "GET /orders");
	routes_finish(&routes);
}

static void a_child_keeps_only_its_program_and_subcommand(void **state UNUSED)
{
	/* A bar ends each word. */
	static const char *const cases[][2] = {
		{"git|log|secret|", "git log"},
		{"git|describe|", "git describe"},
		{"git|-C|/srv|--bare|rev-parse|HEAD|", "git rev-parse"},
		{"git|--git-dir=/srv|describe|", "git describe"},
		{"git|--no-pager|describe|secret|", "git"},
		{"mytool|build|secret|", "mytool build"},
		{"echo|secret|", "echo"},
		{"mysql|-p|test|", "mysql"},
		{"sh|-c|/usr/bin/git log secret|", "git log"},
		{"sh|-c|KEY=secret make|", "sh"},
		{"bash|secret|", "bash"},
		{"sh|-c|", "sh"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char words[128] = "";
		const size_t size = strlen(cases[i][0]);

		for (size_t at = 0; at < size; at++)
			words[at] = (char)(cases[i][0][at] == '|' ? '\0' : cases[i][0][at]);
		program_name((struct strview){words, size}, &text);
		assert_string_equal(made_name(), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_become_ids),
		cmocka_unit_test(many_words_in_one_place_fold),
		cmocka_unit_test(many_hosts_fold_no_served_route),
		cmocka_unit_test(a_child_keeps_only_its_program_and_subcommand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
