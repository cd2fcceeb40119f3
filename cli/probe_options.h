/* The options of every command that has `probes` set. With them, TARGETs are opened by probing. */
#pragma once

#include "cli/command.h"
#include "collector/probes/source.h"
#include "live/settings.h"

enum probe_option {
	PROBE_OPTION_USDT,
	PROBE_OPTION_UPROBE,
	PROBE_OPTION_UNTIL,
	PROBE_OPTION_PAIR_BY,
	PROBE_OPTION_NAME_BY,
	PROBE_OPTION_ATTRIBUTE,
	PROBE_OPTION_CHILDREN,
	PROBE_OPTION_SCHEDULER,
	PROBE_OPTIONS,
};

#define PROBES_MAX 256

/* Without --for, probes run until their processes end or the user interrupts. */
#define PROBES_LONGEST_NS (UINT64_C(1000000) * 1000000000)

struct probe_options {
	struct probe_spec specs[PROBES_MAX]; /* each --usdt and --uprobe */
	size_t count;
	bool children, scheduler, reveals;
	bool has_settings;
	const char *dependent; /* the name of an option that was given, and needs a probe */
};

extern const struct command_option probe_option_table[PROBE_OPTIONS];

/* Those of the running command. */
const struct probe_options *probe_options(void);

static inline bool probes_are_wanted(void)
{
	return probe_options()->count || probe_options()->scheduler;
}

/* Whether the setting means anything for a process that has no evtap in it. */
bool probes_take_setting(const struct setting *setting);
void probe_options_reveal(void);
void probe_options_note_setting(const struct setting *setting);

/* These return an exit status. The second comes once all options are taken. */
int probe_options_take(const struct command *command, enum probe_option option, const char *text);
int probe_options_check(const struct invocation *invocation);
