#pragma once

#include "cli/command.h"
#include "cli/input/input.h"
#include "report/html/page.h"

/* `evtap report --html`. Returns the exit status. */
int page_job_run(const struct invocation *invocation);

/* A page of the time that the range options give, ready to write. Destroy it also on failure. */
int page_job_measure(const struct invocation *invocation, int range_option,
		     const struct input *input, struct page_opts *opts, struct page **page,
		     const struct snapshot **snapshot);
