/* --start and --stop, for the commands that read events. */
#pragma once

#include <sys/types.h>

#include "cli/command.h"

#define PREFIX_OPTIONS 2

extern const struct command_option prefix_option_table[PREFIX_OPTIONS];

void prefix_options_take(size_t index, const char *text);

/* Once all options are taken. EVTAP_START and EVTAP_STOP stand for those that are absent. */
void prefix_options_apply(void);

/* The command will fetch a traced process's events, and match their spans itself. */
void prefix_options_plan_own_analysis(void);

/* Otherwise the options cannot apply to a traced process. This says so, once. */
void prefix_options_warn_of_process(pid_t pid);
