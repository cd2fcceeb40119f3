/* The options that pick a time range of a log. */
#pragma once

#include "cli/command.h"
#include "cli/input/input.h"

/* In a command's table, these three follow one another. */
#define RANGE_OPTION_COUNT 3
#define RANGE_OPTIONS(first)                                                                       \
	.options[first] = {"from",                                                                 \
			   "start at this point of a saved log: a time into the run, such as "     \
			   "1.5s, or a UTC time, such as 14:03:20 (default: its start)",           \
			   "T"},                                                                   \
	.options[(first) + 1] =                                                                    \
		{"to",                                                                             \
		 "stop at this point of a saved log, written as for --from (default: its end)",    \
		 "T"},                                                                             \
	.options[(first) + 2] = {                                                                  \
		"last", "use only the last TIME of a saved log, before its end or before --to",    \
		"TIME"}

/* On the trace's clock, as in analyzer_opts. The end is excluded, and 0 means no bound. */
struct range {
	uint64_t from_ns, to_ns;
};

bool range_is_given(const struct invocation *invocation, int first_option);

/* Returns an exit status. A range that lies outside the log is refused. */
int range_read(const struct invocation *invocation, int first_option, const struct input *input,
	       struct range *range);
