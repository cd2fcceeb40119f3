/* evtap report --chrome. */
#pragma once

#include "cli/command.h"

/* Returns an exit status. */
int chrome_job_run(const struct invocation *invocation);
