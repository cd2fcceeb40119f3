/* The model is a random script, which is written as text in a random spelling and parsed back. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "report/timed/script.h"
#include "tests/unit/random.h"

#define STEPS_MAX 6
#define TERMS_MAX 4 /* on each side of `except` */
#define STRING_SIZE 32
#define PICK(random, array) (array)[random_below(random, ARRAY_SIZE(array))]

struct model_term {
	enum term_kind kind;
	bool excludes, has_pattern, inverted;
	uint64_t id;
	char label[STRING_SIZE];
};

struct model_step {
	enum step_kind kind;
	enum order order;
	bool has_title;
	char title[STRING_SIZE];
	struct model_term terms[2 * TERMS_MAX];
	size_t term_count;
};

struct script_model {
	struct random *random;
	struct model_step steps[STEPS_MAX];
	size_t step_count;
	FILE *out;
	char *text;
	size_t size;
};

static void write_token(struct script_model *model, const char *token)
{
	static const char *const blanks[] = {" ",
					     "\t",
					     "\n",
					     "\r\n",
					     "\r",
					     "\xc2\xa0",
					     " -- \"GC {-\n",
					     " {- \xc3\xa9 {- all\n -} \" -}"};

	fprintf(model->out, "%s%s", PICK(model->random, blanks), token);
}

static void write_string(struct script_model *model, char *meaning)
{
	/* Each is a spelling, and the text that Haskell reads it as. */
	static const char *const pieces[][2] = {
		{"a", "a"},
		{"7", "7"},
		{"--", "--"},
		{"{-", "{-"},
		{"\xc3\xa9", "\xc3\xa9"},
		{"\\\"", "\""},
		{"\\\\", "\\"},
		{"\\n", "\n"},
		{"\\^A", "\1"},
		{"\\SOH", "\1"},
		{"\\SO\\&H", "\16H"},
		{"\\DEL", "\177"},
		{"\\955\\&", "\xce\xbb"},
		{"\\x1F600\\&", "\xf0\x9f\x98\x80"},
		{"\\o101\\&", "A"},
		{"\\ \n \\", ""},
	};

	write_token(model, "\"");
	for (size_t count = random_below(model->random, 7); count--;) {
		const char *const *piece = PICK(model->random, pieces);

		fputs(piece[0], model->out);
		meaning = stpcpy(meaning, piece[1]);
	}
	fputc('"', model->out);
}

static uint64_t write_number(struct script_model *model, unsigned max_bits)
{
	uint64_t number = random_magnitude(model->random, max_bits);

	write_token(model, "");
	if (random_one_in(model->random, 2))
		fprintf(model->out, "%" PRIu64, number);
	else
		fprintf(model->out, random_one_in(model->random, 2) ? "0x%" PRIx64 : "0o%" PRIo64,
			number);
	return number;
}

static bool maybe_write(struct script_model *model, const char *token)
{
	bool is_written = random_one_in(model->random, 2);

	if (is_written)
		write_token(model, token);
	return is_written;
}

static void write_term(struct script_model *model, struct model_step *step, bool excludes)
{
	static const enum term_kind keys[] = {TERM_GC, TERM_UNCOVERED, TERM_SPAN, TERM_THREAD};
	static const char *const words[] = {
		[TERM_GC] = "GC",      [TERM_UNCOVERED] = "uncovered", [TERM_LABEL] = "label",
		[TERM_SPANS] = "user", [TERM_THREADS] = "thread",      [TERM_RUNTIME] = "runtime"};
	struct model_term *term = &step->terms[step->term_count++];

	term->excludes = excludes;
	term->kind = step->kind == STEP_ONE ? PICK(model->random, keys)
					    : random_below(model->random, ARRAY_SIZE(words));
	if (words[term->kind])
		write_token(model, words[term->kind]);
	if (term->kind == TERM_SPAN || term->kind == TERM_LABEL)
		write_string(model, term->label);
	if (term->kind == TERM_SPAN && maybe_write(model, "#"))
		term->id = maybe_write(model, "-") ? -write_number(model, 64)
						   : write_number(model, 64);
	if (term->kind == TERM_THREAD)
		term->id = write_number(model, 32);
	if (term->kind == TERM_THREADS) {
		term->inverted = maybe_write(model, "\"-^w\\\\d$\"");
		term->has_pattern = term->inverted || maybe_write(model, "\"^w\\\\d$\"");
	}
}

static void write_filter(struct script_model *model, struct model_step *step, bool excludes)
{
	size_t depth = 0;

	for (size_t left = 1 + random_below(model->random, TERMS_MAX); left--;) {
		for (; (left && !depth) || random_one_in(model->random, 4); depth++) {
			maybe_write(model, "any");
			write_token(model, "[");
		}
		write_term(model, step, excludes);
		for (; depth > !!left && (!left || random_one_in(model->random, 2)); depth--)
			write_token(model, "]");
		if (left)
			write_token(model, ",");
	}
}

static void write_step(struct script_model *model, struct model_step *step)
{
	static const char *const words[] = {[STEP_SECTION] = "section",
					    [STEP_ONE] = "",
					    [STEP_SUM] = "sum",
					    [STEP_ALL] = "all"};
	static const char *const orders[] = {
		[ORDER_NAME] = "name", [ORDER_TOTAL] = "total", [ORDER_START] = "start"};

	write_token(model, words[step->kind]);
	if (step->kind == STEP_ONE) {
		write_term(model, step, false);
	} else if (step->kind != STEP_SECTION) {
		write_filter(model, step, false);
		if (maybe_write(model, "except"))
			write_filter(model, step, true);
	}
	if (step->kind == STEP_ALL && maybe_write(model, "by")) {
		step->order = ORDER_NAME + random_below(model->random, 3);
		write_token(model, orders[step->order]);
	}
	step->has_title =
		step->kind == STEP_SECTION || (step->kind != STEP_ALL && maybe_write(model, "as"));
	if (step->has_title)
		write_string(model, step->title);
}

/* Leaves `out` open. */
static void write_script(struct script_model *model, struct random *random)
{
	bool takes_string = false;

	*model = (struct script_model){random, .step_count = 1 + random_below(random, STEPS_MAX)};
	model->out = open_memstream(&model->text, &model->size);
	for (struct model_step *step = model->steps; step < model->steps + model->step_count;
	     step++) {
		/* After a bare `thread`, the next step's string would be read as a pattern. */
		do
			step->kind = random_below(random, STEP_ALL + 1);
		while (takes_string && step->kind == STEP_ONE);
		write_step(model, step);
		takes_string =
			step->term_count && step->terms[step->term_count - 1].kind == TERM_THREADS;
	}
}

static bool matches(const struct script *script, const struct term *term, const char *text)
{
	return pcre2_match(term->pattern, (PCRE2_SPTR)text, strlen(text), 0, 0, script->match,
			   NULL) >= 0;
}

static void assert_step_equals(const struct script *script, const struct step *step,
			       const struct model_step *model)
{
	assert_int_equal(step->kind, model->kind);
	assert_int_equal(step->order, model->order);
	assert_int_equal(step->title != NULL, model->has_title);
	assert_string_equal(step->title ? step->title : "", model->title);
	assert_int_equal(BUFFER_COUNT(&step->terms, struct term), model->term_count);
	for (size_t i = 0; i < model->term_count; i++) {
		const struct term *term = &BUFFER_ITEMS(&step->terms, struct term)[i];
		const struct model_term *expected = &model->terms[i];

		assert_int_equal(term->kind, expected->kind);
		assert_int_equal(term->excludes, expected->excludes);
		assert_int_equal(term->inverted, expected->inverted);
		assert_int_equal(term->id, expected->id);
		assert_int_equal(term->label.size, strlen(expected->label));
		assert_string_equal(term->label.bytes ? term->label.bytes : "", expected->label);
		assert_int_equal(term->pattern != NULL, expected->has_pattern);
		assert_true(!term->pattern ||
			    (matches(script, term, "w1") && !matches(script, term, "-w1")));
	}
}

static void every_spelling_parses_to_its_script(UNUSED void **state)
{
	struct random random = random_start();

	for (int round = 0; round < 3000; round++) {
		struct script script = {0};
		struct script_model model;
		struct error error;

		write_script(&model, &random);
		fclose(model.out);
		if (script_parse(&script, model.text, &error))
			fail_msg("%s, in:\n%s", error.text, model.text);
		assert_int_equal(script_step_count(&script), model.step_count);
		for (size_t i = 0; i < model.step_count; i++)
			assert_step_equals(&script, &BUFFER_ITEMS(&script.steps, struct step)[i],
					   &model.steps[i]);
		script_finish(&script);
		free(model.text);
	}
}

/* Each fault follows a sound script, on a line of its own. */
static void a_fault_is_reported_with_its_line_and_column(UNUSED void **state)
{
	static const char *const faults[][2] = {
		{"GC as 3", "7: expected a string in double quotes, not '3'"},
		{"GC \"\xce\xbb\" # x", "10: expected a number, not 'x'"},
		{"all [GC GC]", "9: expected ',' or ']', not 'GC'"},
		{"all any GC", "9: expected '[', not 'GC'"},
		{"all GC by", "10: expected name, total or start, but the script ends"},
		{"sum \xce\xbb",
		 "5: expected a filter, such as user, thread or \"label\", not '\xce\xbb'"},
		{"GC \"a\\qb\"", "6: unknown escape; for a backslash, write two"},
		{"GC \"\\1114112\"", "5: unknown escape; for a backslash, write two"},
		{"GC \"a\nb\"", "4: this string is never closed"},
		{"GC {- {- -}", "4: this comment is never closed"},
		{"all thread \"(\"", "12: in this pattern: missing closing parenthesis"},
	};
	struct random random = random_start();

	for (size_t round = 0; round < 50 * ARRAY_SIZE(faults); round++) {
		const char *const *fault = faults[round % ARRAY_SIZE(faults)];
		struct script script = {.path = "file"};
		struct script_model model;
		struct error error;
		char expected[128];
		size_t line = 2;

		write_script(&model, &random);
		fflush(model.out);
		for (const char *at = model.text; (at = strpbrk(at, "\r\n")); line++)
			at += strncmp(at, "\r\n", 2) ? 1 : 2;
		fprintf(model.out, "\n%s", fault[0]);
		fclose(model.out);
		snprintf(expected, sizeof(expected), "file:%zu:%s", line, fault[1]);
		assert_int_equal(script_parse(&script, model.text, &error), -EINVAL);
		assert_string_equal(error.text, expected);
		script_finish(&script);
		free(model.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_parses_to_its_script),
		cmocka_unit_test(a_fault_is_reported_with_its_line_and_column),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
