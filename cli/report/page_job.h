#pragma once

#include "cli/command.h"

/* `evtap report --html`. Returns the exit status. */
int page_job_run(const struct invocation *invocation);
