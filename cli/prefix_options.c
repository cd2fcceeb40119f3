#include "cli/prefix_options.h"

#include "analyzer/analyzer.h"
#include "base/environment.h"

const struct command_option prefix_option_table[PREFIX_OPTIONS] = {
	{"start",
	 "a message that begins with TEXT starts a span (default: '" START_PREFIX_DEFAULT "')",
	 "TEXT"},
	{"stop",
	 "a message that begins with TEXT stops a span (default: '" STOP_PREFIX_DEFAULT "')",
	 "TEXT"},
};

static const char *given[PREFIX_OPTIONS];
static bool needs_warning;

void prefix_options_take(size_t index, const char *text)
{
	given[index] = text;
	needs_warning = true;
}

static const char *read_variable(const char *name)
{
	const char *text = environment_get(name);

	return text && *text ? text : NULL;
}

void prefix_options_apply(void)
{
	analyzer_choose_prefixes(given[0] ?: read_variable("EVTAP_START"),
				 given[1] ?: read_variable("EVTAP_STOP"));
}

void prefix_options_plan_own_analysis(void)
{
	needs_warning = false;
}

void prefix_options_warn_of_process(pid_t pid)
{
	if (needs_warning)
		complain("--start and --stop are ignored for process %d, which uses its own "
			 "prefixes; set EVTAP_START and EVTAP_STOP when you start it",
			 pid);
	needs_warning = false;
}
