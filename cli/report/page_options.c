#include "cli/report/page_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "cli/report/options.h"
#include "cli/text_filter.h"

static const char *const orders[] = {"size", "stddev", "name", "number", "gradient"};

/* By Vega's names, which eventlog2html takes. */
static const struct {
	const char *name, *colours;
} schemes[] = {
	{"accent", "7fc97fbeaed4fdc086ffff99386cb0f0027fbf5b17666666"},
	{"category10", "1f77b4ff7f0e2ca02cd627289467bd8c564be377c27f7f7fbcbd2217becf"},
	{"category20", "1f77b4aec7e8ff7f0effbb782ca02c98df8ad62728ff98969467bdc5b0d5"
		       "8c564bc49c94e377c2f7b6d27f7f7fc7c7c7bcbd22dbdb8d17becf9edae5"},
	{"category20b", "393b795254a36b6ecf9c9ede6379398ca252b5cf6bcedb9c8c6d31bd9e39"
			"e7ba52e7cb94843c39ad494ad6616be7969c7b4173a55194ce6dbdde9ed6"},
	{"category20c", "3182bd6baed69ecae1c6dbefe6550dfd8d3cfdae6bfdd0a231a35474c476"
			"a1d99bc7e9c0756bb19e9ac8bcbddcdadaeb636363969696bdbdbdd9d9d9"},
	{"dark2", "1b9e77d95f027570b3e7298a66a61ee6ab02a6761d666666"},
	{"paired", "a6cee31f78b4b2df8a33a02cfb9a99e31a1cfdbf6fff7f00cab2d66a3d9affff99b15928"},
	{"pastel1", "fbb4aeb3cde3ccebc5decbe4fed9a6ffffcce5d8bdfddaecf2f2f2"},
	{"pastel2", "b3e2cdfdcdaccbd5e8f4cae4e6f5c9fff2aef1e2cccccccc"},
	{"set1", "e41a1c377eb84daf4a984ea3ff7f00ffff33a65628f781bf999999"},
	{"set2", "66c2a5fc8d628da0cbe78ac3a6d854ffd92fe5c494b3b3b3"},
	{"set3", "8dd3c7ffffb3bebadafb807280b1d3fdb462b3de69fccde5d9d9d9bc80bdccebc5ffed6f"},
	{"tableau10", "4c78a8f58518e4575672b7b254a24beeca3bb279a2ff9da69d755dbab0ac"},
	{"tableau20", "4c78a89ecae9f58518ffbf7954a24b88d27ab79a20f2cf5b43989483bcb6"
		      "e45756ff9d9879706ebab0acd67195fcbfd2b279a2d6a5c99e765fd8b5a5"},
};

bool page_options_given(const struct invocation *invocation)
{
	for (int i = OPTION_COLOUR; i <= OPTION_JSON; i++) {
		if (invocation->options[i])
			return true;
	}
	return false;
}

static int read_limit(const struct invocation *invocation, int option, uint32_t *limit)
{
	uint64_t count;

	if (!invocation->options[option])
		return STATUS_DONE;
	if (parse_count(invocation->options[option], &count))
		return invocation_refuse(invocation, option, "a whole number, or 0 for all");
	*limit = count ? min_u64(count, UINT32_MAX) : UINT32_MAX;
	return STATUS_DONE;
}

static int read_order(const struct invocation *invocation, const char **order)
{
	const char *name = invocation->options[OPTION_SORT];

	for (size_t i = 0; name && i < ARRAY_SIZE(orders); i++) {
		if (!strcmp(name, orders[i]))
			*order = name;
	}
	return !name || *order ? STATUS_DONE
			       : invocation_refuse(invocation, OPTION_SORT,
						   "size, stddev, name, number or gradient");
}

static int read_scheme(const struct invocation *invocation, const char **colours)
{
	const char *name = invocation->options[OPTION_COLOUR_SCHEME];
	char names[256], *end = stpcpy(names, "one of");

	for (size_t i = 0; name && i < ARRAY_SIZE(schemes); i++) {
		if (!strcasecmp(name, schemes[i].name))
			*colours = schemes[i].colours;
		end = stpcpy(stpcpy(end, i ? ", " : " "), schemes[i].name);
	}
	return !name || *colours ? STATUS_DONE
				 : invocation_refuse(invocation, OPTION_COLOUR_SCHEME, "%s", names);
}

static int read_texts(const struct invocation *invocation, int option, const char ***texts)
{
	if (!invocation->options[option])
		return STATUS_DONE;
	*texts = (const char **)calloc(invocation->value_count + 1, sizeof(**texts));
	for (size_t i = 0, count = 0; *texts && i < invocation->value_count; i++) {
		if (invocation->values[i].option == option)
			(*texts)[count++] = invocation->values[i].text;
	}
	return *texts ? STATUS_DONE : complain("out of memory");
}

static int read_colours(const struct invocation *invocation, const char ***colours)
{
	int status = read_texts(invocation, OPTION_COLOUR, colours);

	for (const char **at = *colours; !status && at && *at; at++) {
		if (!page_is_colour(*at))
			status = complain_of_usage(
				invocation->command,
				"--colour '%s': expected NAME=#RRGGBB, with a name such as "
				"running, runnable, gc, gc-wait, blocked, foreign, lost or "
				"series-0",
				*at);
	}
	return status;
}

int page_options_read(const struct invocation *invocation, struct page_opts *opts)
{
	const char *top = invocation->options[OPTION_Y_AXIS];
	struct heap_chart_opts *heap = &opts->heap;
	const bool is_regex = invocation->options[OPTION_REGEX];
	int status = read_limit(invocation, OPTION_BANDS, &heap->bands);

	heap->reversed = invocation->options[OPTION_REVERSE];
	opts->traces.finds = text_filter_finds;
	opts->traces.none = invocation->options[OPTION_NO_TRACES];
	opts->traces.with_messages = invocation->options[OPTION_TRACE_EVENTS];
	if (!status)
		status = read_limit(invocation, OPTION_LIMIT_DETAILED, &heap->table_rows);
	if (!status)
		status = read_order(invocation, &heap->order);
	if (!status)
		status = read_scheme(invocation, &heap->colours);
	if (!status)
		status = read_colours(invocation, &opts->colours);
	if (!status && top && (parse_size(top, &heap->top_bytes) || !heap->top_bytes))
		status = invocation_refuse(invocation, OPTION_Y_AXIS,
					   "a size above 0, such as 500M");
	if (!status)
		status = text_filter_create(invocation, OPTION_INCLUDE, is_regex,
					    &opts->traces.included);
	return status ? status
		      : text_filter_create(invocation, OPTION_EXCLUDE, is_regex,
					   &opts->traces.excluded);
}

void page_options_finish(struct page_opts *opts)
{
	free((void *)opts->colours);
	text_filter_destroy(opts->traces.included);
	text_filter_destroy(opts->traces.excluded);
}
