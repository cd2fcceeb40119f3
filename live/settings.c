#include "live/settings.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"

#define LONGEST_NS (NS_PER_S * 86400 * 365)

static bool is_off(const char *text)
{
	return !strcasecmp(text, "off") || !strcasecmp(text, "none") || !strcmp(text, "0");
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
	if (*text != '/' && !getcwd(path, sizeof(path)))
		return -errno;

	size_t length = strlen(path);

	if (length + 1 + strlen(text) >= sizeof(path))
		return -ENAMETOOLONG;
	if (strcmp(text, ".") != 0)
		snprintf(path + length, sizeof(path) - length, "%s%s", length > 1 ? "/" : "", text);
	memcpy(field, path, strlen(path) + 1);
	return 0;
}

static int set_out(struct settings *settings, const char *text)
{
	return set_path(settings->out, text);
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
	bool is_on = !strcmp(text, "1") || !strcasecmp(text, "on");

	if (!is_off(text))
		return set_duration(&settings->heap_ns, is_on ? "5s" : text, 10 * NS_PER_MS);
	settings->heap_ns = 0;
	return 0;
}

const struct setting setting_table[] = {
	{"out", "EVTAP_OUT", "DIR", ".", "folder for snapshots; under systemd, LOGS_DIRECTORY",
	 "the path of a folder", set_out},
	{"signal", "EVTAP_SIGNAL", "SIGNAL", "USR2", "signal that writes a snapshot of the history",
	 "a signal that is free to catch, such as USR1 or RTMIN+3, or off", set_signal},
	{"history", "EVTAP_HISTORY", "TIME", "60s", "how far back a snapshot reaches",
	 "a time from 1ms to 365d, such as 90s or 5m", set_history},
	{"bucket", "EVTAP_BUCKET", "TIME", "100ms", "length of each slice of the history",
	 "a time from 100us to 365d, such as 250ms", set_bucket},
	{"every", "EVTAP_EVERY", "TIME", "off", "write a snapshot of each such period",
	 "a time from 10ms to 365d, such as 30s, or off", set_every},
	{"window", "EVTAP_WINDOW", "SPAN", "off",
	 "write a snapshot of each occurrence of this span",
	 "a span's name of at most 1023 bytes, or off", set_window},
	{"keep", "EVTAP_KEEP", "COUNT", "100", "how many snapshots of periods and spans to keep",
	 "a number from 1 to 1000000", set_keep},
	{"record", "EVTAP_RECORD", "FILE", "off", "also write every event to this file",
	 "the path of a file, or off", set_record},
	{"eventlog", "EVTAP_EVENTLOG", "SOCKET", "off", "take Haskell events from this socket",
	 "unix:PATH, tcp:HOST:PORT with an IP address or localhost, or off", set_eventlog},
	{"heap", "EVTAP_HEAP", "TIME", "off",
	 "take a heap census, which costs a major GC, every 5s or this often",
	 "1, a time from 10ms to 365d such as 30s, or off", set_heap, "1"},
};
const size_t setting_count = ARRAY_SIZE(setting_table);

void settings_set_defaults(struct settings *settings)
{
	*settings = (struct settings){0};
	for (size_t i = 0; i < setting_count; i++)
		setting_table[i].set(settings, setting_table[i].default_text);
}

void settings_init(struct settings *settings, say_function *say)
{
	const char *logs = secure_getenv("LOGS_DIRECTORY");

	settings_set_defaults(settings);
	/* systemd joins several folders with colons. */
	if (logs && *logs == '/')
		snprintf(settings->out, sizeof(settings->out), "%.*s", (int)strcspn(logs, ":"),
			 logs);

	for (size_t i = 0; i < setting_count; i++) {
		const struct setting *setting = &setting_table[i];
		const char *text = secure_getenv(setting->variable);

		if (text && *text && setting->set(settings, text))
			say("%s=%.60s: expected %s; using %s", setting->variable, text,
			    setting->expected, setting->default_text);
	}
}
