/* Texts to look for, given as options: plain ones, or with --regex regular expressions. */
#pragma once

#include "base/names.h"
#include "cli/command.h"

#define REGEX_OPTION(option, of)                                                                   \
	.options[option] = {"regex", "treat " of " as a regular expression (PCRE)", NULL, 'E'}

struct text_filter;

/* Takes each value of the option. `out` is NULL if there is none. Returns an exit status. */
int text_filter_create(const struct invocation *invocation, int option, bool is_regex,
		       struct text_filter **out);
/* One expression, in any case. The text must outlive it. NULL if it is no valid expression. */
struct text_filter *text_filter_of_regex(const char *text);
void text_filter_destroy(struct text_filter *filter);

/* Whether any of them is found in the text. After one has proved too costly, none is. */
bool text_filter_finds(struct text_filter *filter, struct strview text);

/* These two accept NULL. The second complains of such an expression, and returns an exit status. */
bool text_filter_has_failed(const struct text_filter *filter);
int text_filter_judge(const struct text_filter *filter);
