/* eventlog2html's flags. */
#pragma once

#include "cli/command.h"
#include "report/html/page.h"

/* Whether any flag was given that only the page has a use for. */
bool page_options_given(const struct invocation *invocation);

/* Returns an exit status. Call page_options_finish() either way. */
int page_options_read(const struct invocation *invocation, struct page_opts *opts);
void page_options_finish(struct page_opts *opts);
