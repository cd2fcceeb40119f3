#include "cli/text_filter.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define STEPS_MAX 200000
#define HEAP_KIB_MAX 16384

struct sought_text {
	struct strview text;
	pcre2_code *code; /* NULL for a plain text */
};

struct text_filter {
	const char *option;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	const char *failed; /* the expression that could not be matched, and why */
	int error;
	size_t count;
	struct sought_text all[];
};

static struct text_filter *allocate(size_t count)
{
	struct text_filter *filter = calloc(1, sizeof(*filter) + count * sizeof(*filter->all));

	if (!filter || !(filter->match = pcre2_match_data_create(1, NULL)) ||
	    !(filter->limits = pcre2_match_context_create(NULL))) {
		text_filter_destroy(filter);
		return NULL;
	}
	pcre2_set_match_limit(filter->limits, STEPS_MAX);
	pcre2_set_heap_limit(filter->limits, HEAP_KIB_MAX);
	return filter;
}

/* Returns 0, or PCRE2's error. */
static int compile_text(struct sought_text *sought, uint32_t flags, PCRE2_SIZE *offset)
{
	int error;

	sought->code = pcre2_compile((PCRE2_SPTR)sought->text.bytes, sought->text.size,
				     PCRE2_MATCH_INVALID_UTF | flags, &error, offset, NULL);
	if (!sought->code)
		return error;
	pcre2_jit_compile(sought->code, PCRE2_JIT_COMPLETE);
	return 0;
}

struct text_filter *text_filter_of_regex(const char *text)
{
	struct text_filter *filter = allocate(1);
	PCRE2_SIZE offset;

	if (!filter)
		return NULL;
	filter->all[filter->count++].text = strview_of(text);
	if (!compile_text(filter->all, PCRE2_CASELESS, &offset))
		return filter;
	text_filter_destroy(filter);
	return NULL;
}

static int compile(const struct invocation *invocation, const struct text_filter *filter,
		   struct sought_text *sought)
{
	const char *text = sought->text.bytes;
	PCRE2_UCHAR message[256];
	PCRE2_SIZE offset;
	const int error = compile_text(sought, 0, &offset);

	if (!error)
		return STATUS_DONE;
	pcre2_get_error_message(error, message, sizeof(message));
	return complain_of_usage(invocation->command, "--%s: %s: '%.*s <-- HERE %s'",
				 filter->option, message, (int)offset, text, text + offset);
}

int text_filter_create(const struct invocation *invocation, int option, bool is_regex,
		       struct text_filter **out)
{
	*out = NULL;
	if (!invocation->options[option])
		return STATUS_DONE;

	struct text_filter *filter = *out = allocate(invocation->value_count);
	int status = STATUS_DONE;

	if (!filter)
		return complain("out of memory");
	filter->option = invocation->command->options[option].name;
	for (size_t i = 0; !status && i < invocation->value_count; i++) {
		if (invocation->values[i].option != option)
			continue;

		struct sought_text *sought = &filter->all[filter->count++];

		sought->text = strview_of(invocation->values[i].text);
		status = is_regex ? compile(invocation, filter, sought) : STATUS_DONE;
	}
	return status;
}

void text_filter_destroy(struct text_filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < filter->count; i++)
		pcre2_code_free(filter->all[i].code);
	pcre2_match_data_free(filter->match);
	pcre2_match_context_free(filter->limits);
	free(filter);
}

static bool matches(struct text_filter *filter, const struct sought_text *sought,
		    struct strview text)
{
	int result = pcre2_match(sought->code, (PCRE2_SPTR)text.bytes, text.size, 0, 0,
				 filter->match, filter->limits);

	/* The compiled code has a small stack, which a repeated group fills on a long text. */
	if (result == PCRE2_ERROR_JIT_STACKLIMIT)
		result = pcre2_match(sought->code, (PCRE2_SPTR)text.bytes, text.size, 0,
				     PCRE2_NO_JIT, filter->match, filter->limits);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
		filter->failed = sought->text.bytes;
		filter->error = result;
	}
	return result >= 0;
}

bool text_filter_finds(struct text_filter *filter, struct strview text)
{
	for (size_t i = 0; i < filter->count && !filter->failed; i++) {
		const struct sought_text *sought = &filter->all[i];

		if (sought->code ? matches(filter, sought, text)
				 : memmem(text.bytes, text.size, sought->text.bytes,
					  sought->text.size) != NULL)
			return true;
	}
	return false;
}

bool text_filter_has_failed(const struct text_filter *filter)
{
	return filter && filter->failed;
}

int text_filter_judge(const struct text_filter *filter)
{
	PCRE2_UCHAR message[256];

	if (!text_filter_has_failed(filter))
		return STATUS_DONE;
	pcre2_get_error_message(filter->error, message, sizeof(message));
	return complain("--%s '%s' takes too long to match (%s); avoid a repeat inside a repeat, "
			"such as (a+)+",
			filter->option, filter->failed, message);
}
