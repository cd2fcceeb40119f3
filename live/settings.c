#include "live/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "analyzer/analyzer.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/parse.h"
#include "runtime/calls.h"

#define LONGEST_NS (NS_PER_S * 86400 * 365)

static bool is_off(const char *text)
{
	return !strcasecmp(text, "off") || !strcasecmp(text, "none") || !strcmp(text, "0");
}

static bool is_on(const char *text)
{
	return !strcasecmp(text, "on") || !strcmp(text, "1");
}

static int set_switch(bool *field, const char *text)
{
	if (!is_off(text) && !is_on(text))
		return -EINVAL;
	*field = is_on(text);
	return 0;
}

static int set_duration(uint64_t *field, const char *text, uint64_t least_ns)
{
	uint64_t ns;
	int err = parse_duration(text, &ns);

	if (err)
		return err;
	if (ns < least_ns || ns > LONGEST_NS)
		return -ERANGE;
	*field = ns;
	return 0;
}

static int set_path(char field[PATH_MAX], const char *text)
{
	char path[PATH_MAX] = "";

	if (!*text)
		return -EINVAL;
	if (*text != '/' && !environment_get_folder(path))
		return -errno;

	const size_t length = strlen(path), room = sizeof(path) - length;

	if (strcmp(text, ".") != 0 &&
	    (size_t)snprintf(path + length, room, "%s%s", length > 1 ? "/" : "", text) >= room)
		return -ENAMETOOLONG;
	memcpy(field, path, strlen(path) + 1);
	return 0;
}

static int set_out(struct settings *settings, const char *text)
{
	int err = set_path(settings->out, text);

	settings->out_is_chosen |= !err;
	return err;
}

static int set_record(struct settings *settings, const char *text)
{
	if (!strcmp(text, "-"))
		return -EINVAL;
	if (!is_off(text))
		return set_path(settings->record, text);
	*settings->record = 0;
	return 0;
}

static int set_eventlog(struct settings *settings, const char *text)
{
	struct endpoint endpoint = {0};

	if (!is_off(text) && endpoint_parse(text, false, &endpoint))
		return -EINVAL;
	settings->eventlog = endpoint;
	return 0;
}

static int set_signal(struct settings *settings, const char *text)
{
	/* These cannot be caught, or report a fault that a handler would hide or repeat for ever.
	 */
	static const int unfit[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE,
				    SIGILL,  SIGABRT, SIGTRAP, SIGSYS};
	int number = 0;
	int err = is_off(text) ? 0 : parse_signal(text, &number);

	if (err)
		return err;
	if (number > SIGSYS && number < SIGRTMIN) /* libc's own */
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		if (number == unfit[i])
			return -EINVAL;
	settings->signal = number;
	return 0;
}

static int set_history(struct settings *settings, const char *text)
{
	return set_duration(&settings->history_ns, text, NS_PER_MS);
}

static int set_slow(struct settings *settings, const char *text)
{
	return set_duration(&settings->slow_ns, text, NS_PER_MS);
}

static int set_bucket(struct settings *settings, const char *text)
{
	return set_duration(&settings->bucket_ns, text, 100 * NS_PER_US);
}

static int set_every(struct settings *settings, const char *text)
{
	if (!is_off(text))
		return set_duration(&settings->every_ns, text, 10 * NS_PER_MS);
	settings->every_ns = 0;
	return 0;
}

static int set_window(struct settings *settings, const char *text)
{
	if (strlen(text) >= sizeof(settings->window))
		return -ENAMETOOLONG;
	snprintf(settings->window, sizeof(settings->window), "%s", strcmp(text, "off") ? text : "");
	return 0;
}

static int set_prefix(char field[PREFIX_SIZE], const char *text)
{
	if (!*text || strlen(text) >= PREFIX_SIZE)
		return -EINVAL;
	memcpy(field, text, strlen(text) + 1);
	return 0;
}

static int set_start(struct settings *settings, const char *text)
{
	return set_prefix(settings->start, text);
}

static int set_stop(struct settings *settings, const char *text)
{
	return set_prefix(settings->stop, text);
}

static int set_keep(struct settings *settings, const char *text)
{
	uint64_t count;
	int err = parse_count(text, &count);

	if (err)
		return err;
	if (!count || count > 1000000)
		return -ERANGE;
	settings->keep = count;
	return 0;
}

static int set_heap(struct settings *settings, const char *text)
{
	if (!is_off(text))
		return set_duration(&settings->heap_ns, is_on(text) ? "5s" : text, 10 * NS_PER_MS);
	settings->heap_ns = 0;
	return 0;
}

static int set_flight(struct settings *settings, const char *text)
{
	uint64_t bytes = 0;
	int err = is_off(text) ? 0 : parse_size(text, &bytes);

	if (err)
		return err;
	if (bytes && (bytes < 1 << 20 || bytes > 1 << 30))
		return -ERANGE;
	settings->flight_bytes = bytes;
	return 0;
}

static int set_trigger(struct settings *settings, const char *text)
{
	struct trigger_rules rules = {0};

	if (!is_off(text) && trigger_rules_parse(text, &rules, NULL, 0))
		return -EINVAL;
	settings->triggers = rules;
	return 0;
}

static int set_tracing(struct settings *settings, const char *text)
{
	bool tracing;
	int err = set_switch(&tracing, text);

	if (!err)
		settings->paused = !tracing;
	return err;
}

static int set_collector(struct settings *settings, const char *text)
{
	if (strcmp(text, "auto") != 0 && strcmp(text, "beside") != 0)
		return -EINVAL;
	settings->beside = !strcmp(text, "beside");
	return 0;
}

static int set_html(struct settings *settings, const char *text)
{
	return set_switch(&settings->html, text);
}

static int set_requests(struct settings *settings, const char *text)
{
	return set_switch(&settings->requests, text);
}

static int set_lttng(struct settings *settings, const char *text)
{
	return set_switch(&settings->lttng, text);
}

static int set_reveal(struct settings *settings, const char *text)
{
	return set_switch(&settings->reveal, text);
}

static int set_globs(char field[FUNCTION_GLOBS_SIZE], const char *text)
{
	if (strlen(text) >= FUNCTION_GLOBS_SIZE)
		return -ENAMETOOLONG;
	snprintf(field, FUNCTION_GLOBS_SIZE, "%s", strcmp(text, "off") ? text : "");
	return 0;
}

static int set_functions(struct settings *settings, const char *text)
{
	return set_globs(settings->functions.keep, text);
}

static int set_skip(struct settings *settings, const char *text)
{
	return set_globs(settings->functions.drop, text);
}

static int set_depth(struct settings *settings, const char *text)
{
	uint64_t depth = 0;
	int err = is_off(text) ? 0 : parse_count(text, &depth);

	if (err)
		return err;
	if (depth > CALLS_DEPTH_MAX)
		return -ERANGE;
	settings->depth = depth;
	return 0;
}

static int set_sample(struct settings *settings, const char *text)
{
	const bool is_auto = !strcasecmp(text, "auto");
	uint64_t rate = is_auto                   ? SAMPLE_RATE_AUTO
			: !strcasecmp(text, "on") ? SAMPLE_RATE_USUAL
						  : 0;
	int err = rate || is_off(text) ? 0 : parse_count(text, &rate);

	if (err)
		return err;
	if (!is_auto && rate > SAMPLE_RATE_MAX)
		return -ERANGE;
	settings->sample_rate = rate;
	return 0;
}

static void show_text(char *text, const char *value)
{
	snprintf(text, SETTING_VALUE_SIZE, "%s", *value ? value : "off");
}

/* Exactly, in the largest unit that allows it. Each unit is `step` times the one before. */
static void show_amount(char *text, uint64_t amount, unsigned step, const char *const units[4])
{
	size_t unit = 0;

	for (; unit < 3 && amount % step == 0; unit++)
		amount /= step;
	if (amount)
		snprintf(text, SETTING_VALUE_SIZE, "%" PRIu64 "%s", amount, units[unit]);
	else
		show_text(text, "");
}

static void show_duration(char *text, uint64_t ns)
{
	show_amount(text, ns, 1000, (const char *const[]){"ns", "us", "ms", "s"});
}

static void show_out(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_text(text, settings->out);
}

static void show_history(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_duration(text, settings->history_ns);
}

static void show_slow(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_duration(text, settings->slow_ns);
}

static void show_bucket(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_duration(text, settings->bucket_ns);
}

static void show_every(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_duration(text, settings->every_ns);
}

static void show_window(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_text(text, settings->window);
}

static void show_keep(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	snprintf(text, SETTING_VALUE_SIZE, "%" PRIu64, settings->keep);
}

static void show_flight(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_amount(text, settings->flight_bytes, 1024,
		    (const char *const[]){"B", "kB", "MB", "GB"});
}

static void show_trigger(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_text(text, settings->triggers.count ? settings->triggers.text : "");
}

static void show_tracing(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_text(text, settings->paused ? "off" : "on");
}

static void show_html(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	show_text(text, settings->html ? "on" : "off");
}

static void show_sample(const struct settings *settings, char text[SETTING_VALUE_SIZE])
{
	if (settings->sample_rate && settings->sample_rate != SAMPLE_RATE_AUTO)
		snprintf(text, SETTING_VALUE_SIZE, "%" PRIu32, settings->sample_rate);
	else
		show_text(text, settings->sample_rate ? "auto" : "");
}

const struct setting setting_table[] = {
	{"out", "EVTAP_OUT", "DIR", ".",
	 "the folder for snapshots; if it is not given, systemd's LOGS_DIRECTORY is used when that "
	 "is set",
	 "the path of a folder", set_out, show_out},
	{"signal", "EVTAP_SIGNAL", "SIGNAL", "USR2",
	 "the signal that makes the process write a snapshot, or off",
	 "a signal that can be caught, such as USR1 or RTMIN+3, or off", set_signal},
	{"history", "EVTAP_HISTORY", "TIME", "60s", "how much of the recent past a snapshot covers",
	 "a time from 1ms to 365d, such as 90s or 5m", set_history, show_history},
	{"bucket", "EVTAP_BUCKET", "TIME", "100ms",
	 "the time step of that history, and of a snapshot's picture",
	 "a time from 100us to 365d, such as 250ms", set_bucket, show_bucket},
	{"every", "EVTAP_EVERY", "TIME", "off",
	 "write a snapshot every TIME, which covers that period",
	 "a time from 10ms to 365d, such as 30s, or off", set_every, show_every},
	{"window", "EVTAP_WINDOW", "SPAN", "off",
	 "write a snapshot of each occurrence of the span with this name",
	 "a span name of at most 1023 bytes, or off", set_window, show_window},
	{"keep", "EVTAP_KEEP", "COUNT", "100",
	 "how many snapshots to keep for each cause (periods and spans, triggers, exits, crashes); "
	 "those that you ask for are never deleted",
	 "a number from 1 to 1000000", set_keep, show_keep},
	{"flight", "EVTAP_FLIGHT", "SIZE", "8MB",
	 "the memory for the flight recorder, which keeps the most recent events: from 1MB to 1GB, "
	 "or off",
	 "a size from 1MB to 1GB, or off", set_flight, show_flight},
	{"html", "EVTAP_HTML", "on|off", "off", "add a web page to each snapshot", "on or off",
	 set_html, show_html, .bare_text = "on"},
	{"trigger", "EVTAP_TRIGGER", "LIMITS", "off",
	 "write a snapshot when a span, a GC pause or the live heap goes over its limit, such as "
	 "'request>250ms,GC>50ms,live>2GB'; a * in a name matches any text",
	 "limits such as request>250ms,GC>50ms,live>2GB, or off", set_trigger, show_trigger},
	{"slow", "EVTAP_SLOW", "TIME", "100ms", "the shortest delay that is reported as a finding",
	 "a time from 1ms to 365d, such as 20ms", set_slow, show_slow},
	{"start", "EVTAP_START", "TEXT", START_PREFIX_DEFAULT,
	 "a message that begins with TEXT starts a span", "a text of 1 to 127 bytes", set_start},
	{"stop", "EVTAP_STOP", "TEXT", STOP_PREFIX_DEFAULT,
	 "a message that begins with TEXT stops a span", "a text of 1 to 127 bytes", set_stop},
	{"tracing", "EVTAP_TRACING", "on|off", "on",
	 "with off, tracing is paused until 'evtap set PID resume'", "on or off", set_tracing,
	 show_tracing},
	{"collector", "EVTAP_COLLECTOR", "PLACE", "auto",
	 "where events are analysed: auto uses threads inside a GHC program and a separate process "
	 "for any other; beside always uses a separate process",
	 "auto or beside", set_collector},
	{"lttng", "EVTAP_LTTNG", "on|off", "off", "also send spans, GC and marks to LTTng",
	 "on or off", set_lttng, .bare_text = "on"},
	{"record", "EVTAP_RECORD", "FILE", "off", "save every event to FILE, as an eventlog",
	 "the path of a file, or off", set_record},
	{"requests", "EVTAP_REQUESTS", "on|off", "on",
	 "trace HTTP, PostgreSQL and Redis requests, and child processes", "on or off",
	 set_requests},
	{"sample", "EVTAP_SAMPLE", "RATE", "auto",
	 "stack samples per second of CPU time, up to 10000, or off; auto means 100 for a GHC "
	 "program and off for any other",
	 "a number from 1 to 10000, auto or off", set_sample, show_sample, .bare_text = "100"},
	{"reveal", "EVTAP_REVEAL", "on|off", "off",
	 "keep program arguments, whole URLs and SQL literals, which may contain secrets",
	 "on or off", set_reveal, .bare_text = "on"},
	{"eventlog", "EVTAP_EVENTLOG", "SOCKET", "off",
	 "read Haskell events from this socket, unix:PATH or tcp:HOST:PORT, for a program that "
	 "uses eventlog-socket",
	 "unix:PATH, tcp:HOST:PORT with an IP address or localhost, or off", set_eventlog},
	{"heap", "EVTAP_HEAP", "TIME", "off",
	 "profile the Haskell heap by taking a census every TIME; 1 means every 5s, and each "
	 "census costs a major GC",
	 "1, a time from 10ms to 365d such as 30s, or off", set_heap, .bare_text = "1"},
	{"functions", "EVTAP_FUNCTIONS", "GLOBS", "*",
	 "in a program built with -finstrument-functions, trace only the functions that match, "
	 "such as 'parse_*,db::*'",
	 "globs separated by commas, at most 2047 bytes in total", set_functions},
	{"skip", "EVTAP_SKIP", "GLOBS", "off",
	 "do not trace the instrumented functions that match, such as 'std::*'",
	 "globs separated by commas, at most 2047 bytes in total, or off", set_skip},
	{"depth", "EVTAP_DEPTH", "COUNT", "off",
	 "do not trace instrumented calls that are nested more than COUNT deep",
	 "a number from 1 to 16000, or off", set_depth},
};
const size_t setting_count = ARRAY_SIZE(setting_table);

void setting_explain(const struct setting *setting, const char *text, char why[SETTING_WHY_SIZE])
{
	snprintf(why, SETTING_WHY_SIZE, "expected %s", setting->expected);
	if (setting->set == set_trigger)
		trigger_rules_parse(text, &(struct trigger_rules){0}, why, SETTING_WHY_SIZE);
}

static const struct setting *find_setting(const char *name, size_t size)
{
	for (const struct setting *at = setting_table; at < setting_table + setting_count; at++) {
		if ((strlen(at->name) == size && !strncasecmp(at->name, name, size)) ||
		    (strlen(at->variable) == size && !strncmp(at->variable, name, size)))
			return at;
	}
	return NULL;
}

int settings_change(struct settings *settings, const char *word, const struct setting **changed,
		    char why[SETTING_WHY_SIZE])
{
	size_t size = strcspn(word, "=");
	const struct setting *setting = *changed = find_setting(word, size);
	char cause[SETTING_WHY_SIZE];

	if (!word[size])
		strcpy(cause, "expected NAME=VALUE, pause or resume");
	else if (!setting)
		strcpy(cause, "there is no such setting; 'evtap set --help' lists them");
	else if (!setting->show)
		strcpy(cause, "this setting cannot change while the process runs; restart the "
			      "process with it");
	else if (setting->set(settings, word + size + 1))
		setting_explain(setting, word + size + 1, cause);
	else
		return 0;
	snprintf(why, SETTING_WHY_SIZE, "%.80s: %.300s", word, cause);
	return -EINVAL;
}

void setting_append(const struct setting *setting, const struct settings *settings,
		    struct buffer *words)
{
	char value[SETTING_VALUE_SIZE];

	setting->show(settings, value);
	buffer_append(words, setting->name, strlen(setting->name));
	buffer_append(words, "=", 1);
	buffer_append(words, value, strlen(value) + 1);
}

void settings_list(const struct settings *settings, struct buffer *words)
{
	for (size_t i = 0; i < setting_count; i++)
		if (setting_table[i].show)
			setting_append(&setting_table[i], settings, words);
}

bool settings_reveal_is_set(void)
{
	const char *text = environment_get("EVTAP_REVEAL");

	return text && is_on(text);
}

int settings_read_slow(uint64_t *slow_ns)
{
	const char *text = environment_get("EVTAP_SLOW");

	return text && *text ? set_duration(slow_ns, text, NS_PER_MS) : 0;
}

bool settings_write_files(const struct settings *settings)
{
	return *settings->record || settings->every_ns || *settings->window ||
	       settings->triggers.count || settings->lttng;
}

void settings_set_defaults(struct settings *settings)
{
	*settings = (struct settings){0};
	for (size_t i = 0; i < setting_count; i++)
		setting_table[i].set(settings, setting_table[i].default_text);
	settings->out_is_chosen = false;
}

void settings_init(struct settings *settings, say_function *say)
{
	const char *logs = environment_get("LOGS_DIRECTORY");

	settings_set_defaults(settings);
	/* systemd joins several folders with colons. */
	if (logs && *logs == '/')
		snprintf(settings->out, sizeof(settings->out), "%.*s", (int)strcspn(logs, ":"),
			 logs);

	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		const char *text = environment_get(setting->variable);
		char why[SETTING_WHY_SIZE];

		if (!text || !*text || !setting->set(settings, text))
			continue;
		setting_explain(setting, text, why);
		say("%s=%.60s: %s; using %s", setting->variable, text, why, setting->default_text);
	}
}
