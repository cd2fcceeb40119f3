#include "report/timed/script.h"

#include <errno.h>
#include <stdlib.h>

#include "report/timed/tokens.h"

const char script_help[] =
	"A script is one or more commands, each of which adds to the report.\n"
	"\n"
	"  section \"TITLE\"           a heading\n"
	"  KEY [as \"TITLE\"]          one row\n"
	"  sum FILTER [as \"TITLE\"]   one row that adds up all that pass\n"
	"  all FILTER [by ORDER]     a row for each that passes; by name, total or start\n"
	"\n"
	"A KEY is one of:\n"
	"  GC                        the time with a capability stopped for GC\n"
	"  \"parse\"                   the span with this label and no subscript\n"
	"  \"request\" #7              the span with this label and subscript\n"
	"  12                        the thread with this id\n"
	"  uncovered                 the time with no span open, less GC\n"
	"\n"
	"A FILTER is a KEY, or one of these, and may end with `except FILTER`:\n"
	"  user                      every span\n"
	"  label \"request\"           the spans with this label, whatever the subscript\n"
	"  thread                    every thread\n"
	"  thread \"PATTERN\"          threads with a label or id that this PCRE finds\n"
	"  thread \"-PATTERN\"         the other threads\n"
	"  runtime                   finalizers, and the runtime's other threads\n"
	"  [FILTER, FILTER, ...]     any of these\n"
	"\n"
	"Strings and comments (-- and {- -}) are Haskell's. Line breaks mean nothing.\n"
	"\n"
	"Example:\n"
	"  GC\n"
	"  section \"Requests\"  sum label \"request\" as \"all requests\"  uncovered\n"
	"  section \"Threads\"   all thread except runtime by total\n";

static void expected(struct tokens *tokens, const char *what)
{
	if (tokens->kind == TOKEN_END)
		tokens_fail(tokens, tokens->start, "expected %s, but the script ends", what);
	else
		tokens_fail(tokens, tokens->start, "expected %s, not '%.*s'", what,
			    (int)(tokens->at - tokens->start), tokens->start);
}

static void *checked(struct tokens *tokens, void *allocated)
{
	if (!allocated)
		tokens_fail(tokens, tokens->start, "out of memory");
	return allocated;
}

static struct strview take_string(struct tokens *tokens)
{
	if (tokens->kind != TOKEN_STRING) {
		expected(tokens, "a string in double quotes");
		return (struct strview){0};
	}

	struct strview copy = strview_copy(
		(struct strview){(char *)tokens->string.bytes, tokens->string.size - 1});

	checked(tokens, (void *)copy.bytes);
	tokens_next(tokens);
	return copy;
}

static uint64_t take_number(struct tokens *tokens)
{
	uint64_t number = tokens->number;

	if (tokens->kind != TOKEN_NUMBER)
		expected(tokens, "a number");
	tokens_next(tokens);
	return number;
}

static bool take_key(struct tokens *tokens, struct term *term)
{
	if (tokens->kind == TOKEN_STRING) {
		term->kind = TERM_SPAN;
		term->label = take_string(tokens);
		if (tokens_accept(tokens, "#"))
			term->id = tokens_accept(tokens, "-") ? -take_number(tokens)
							      : take_number(tokens);
	} else if (tokens->kind == TOKEN_NUMBER) {
		term->kind = TERM_THREAD;
		term->id = (uint32_t)take_number(tokens);
	} else if (tokens_accept(tokens, "uncovered")) {
		term->kind = TERM_UNCOVERED;
	} else {
		term->kind = TERM_GC;
		return tokens_accept(tokens, "GC");
	}
	return true;
}

static void take_pattern(struct tokens *tokens, struct term *term)
{
	PCRE2_UCHAR message[256];
	PCRE2_SIZE offset;
	int error;

	term->inverted = tokens->string.bytes[0] == '-';
	term->pattern = pcre2_compile(tokens->string.bytes + term->inverted, PCRE2_ZERO_TERMINATED,
				      PCRE2_MATCH_INVALID_UTF, &error, &offset, NULL);
	if (term->pattern) {
		pcre2_jit_compile(term->pattern, PCRE2_JIT_COMPLETE);
	} else {
		pcre2_get_error_message(error, message, sizeof(message));
		tokens_fail(tokens, tokens->start, "in this pattern: %s", message);
	}
	tokens_next(tokens);
}

static void take_term(struct tokens *tokens, struct term *term)
{
	if (tokens_accept(tokens, "user")) {
		term->kind = TERM_SPANS;
	} else if (tokens_accept(tokens, "runtime")) {
		term->kind = TERM_RUNTIME;
	} else if (tokens_accept(tokens, "label")) {
		term->kind = TERM_LABEL;
		term->label = take_string(tokens);
	} else if (tokens_accept(tokens, "thread")) {
		term->kind = TERM_THREADS;
		if (tokens->kind == TOKEN_STRING)
			take_pattern(tokens, term);
	} else if (!take_key(tokens, term)) {
		expected(tokens, "a filter, such as user, thread or \"label\"");
	}
}

static struct term *add_term(struct tokens *tokens, struct step *step, bool excludes)
{
	return checked(tokens, buffer_append(&step->terms, &(struct term){.excludes = excludes},
					     sizeof(struct term)));
}

/* Nested lists are flattened. */
static void take_filter(struct tokens *tokens, struct step *step, bool excludes)
{
	for (size_t depth = 0; !tokens->failed;) {
		bool any = tokens_accept(tokens, "any");

		if (tokens_accept(tokens, "[")) {
			depth++;
			continue;
		}

		struct term *term = add_term(tokens, step, excludes);

		if (any)
			expected(tokens, "'['");
		else if (term)
			take_term(tokens, term);
		while (depth && tokens_accept(tokens, "]"))
			depth--;
		if (!depth)
			return;
		if (!tokens_accept(tokens, ","))
			expected(tokens, "',' or ']'");
	}
}

static enum order take_order(struct tokens *tokens)
{
	if (tokens_accept(tokens, "total"))
		return ORDER_TOTAL;
	if (tokens_accept(tokens, "start"))
		return ORDER_START;
	if (!tokens_accept(tokens, "name"))
		expected(tokens, "name, total or start");
	return ORDER_NAME;
}

static void take_step(struct tokens *tokens, struct step *step)
{
	if (tokens_accept(tokens, "section")) {
		step->title = take_string(tokens).bytes;
		return;
	}
	step->kind = tokens_accept(tokens, "sum")   ? STEP_SUM
		     : tokens_accept(tokens, "all") ? STEP_ALL
						    : STEP_ONE;
	if (step->kind == STEP_ONE) {
		struct term *term = add_term(tokens, step, false);

		if (term && !take_key(tokens, term))
			expected(tokens, "section, all, sum, GC, a string or a thread's id");
	} else {
		take_filter(tokens, step, false);
		if (tokens_accept(tokens, "except"))
			take_filter(tokens, step, true);
	}
	if (step->kind == STEP_ALL && tokens_accept(tokens, "by"))
		step->order = take_order(tokens);
	else if (step->kind != STEP_ALL && tokens_accept(tokens, "as"))
		step->title = take_string(tokens).bytes;
}

int script_parse(struct script *script, const char *text, struct error *error)
{
	struct tokens tokens = {script->path ? script->path : "default script", text, text, error};

	tokens_next(&tokens);
	if (!script->match)
		script->match = checked(&tokens, pcre2_match_data_create(1, NULL));
	do {
		struct step *step =
			checked(&tokens, buffer_append(&script->steps, NULL, sizeof(*step)));

		if (step)
			take_step(&tokens, step);
	} while (tokens.kind != TOKEN_END);
	buffer_finish(&tokens.string);
	return tokens.failed ? -EINVAL : 0;
}

int script_read(struct script *script, struct error *error)
{
	struct buffer text = {0};
	int err = tokens_load(script->path, &text, error);

	if (!err)
		err = script_parse(script, (const char *)text.bytes, error);
	buffer_finish(&text);
	return err;
}

void script_finish(struct script *script)
{
	struct step *steps = BUFFER_ITEMS(&script->steps, struct step);

	for (size_t i = 0; i < script_step_count(script); i++) {
		struct term *terms = BUFFER_ITEMS(&steps[i].terms, struct term);

		for (size_t j = 0; j < BUFFER_COUNT(&steps[i].terms, struct term); j++) {
			free((void *)terms[j].label.bytes);
			pcre2_code_free(terms[j].pattern);
		}
		buffer_finish(&steps[i].terms);
		free((void *)steps[i].title);
	}
	buffer_finish(&script->steps);
	pcre2_match_data_free(script->match);
}

bool script_has_term(const struct script *script, enum term_kind kind)
{
	const struct step *steps = BUFFER_ITEMS(&script->steps, struct step);

	for (size_t i = 0; i < script_step_count(script); i++) {
		for (size_t j = 0; j < BUFFER_COUNT(&steps[i].terms, struct term); j++) {
			if (BUFFER_ITEMS(&steps[i].terms, struct term)[j].kind == kind)
				return true;
		}
	}
	return false;
}
