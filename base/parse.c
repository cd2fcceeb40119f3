#include "base/parse.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"

struct unit_suffix {
	const char *name;
	uint64_t worth;
};

static int read_digits(const char *text, size_t length, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < length; i++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, text[i] - '0', value))
			return -ERANGE;
	return 0;
}

int parse_count(const char *text, uint64_t *count)
{
	size_t length = strspn(text, DIGITS);

	return length && !text[length] ? read_digits(text, length, count) : -EINVAL;
}

/* A decimal number and one of `units`, in integers, so that 0.1s is exact. */
static int parse_scaled(const char *text, const struct unit_suffix *units, size_t unit_count,
			uint64_t *out)
{
	size_t whole_length = strspn(text, DIGITS);
	const char *fraction = text + whole_length + (text[whole_length] == '.');
	size_t fraction_length = strspn(fraction, DIGITS);
	const char *name = fraction + fraction_length;

	if (!whole_length && !fraction_length)
		return -EINVAL;
	name += strspn(name, " ");
	for (const struct unit_suffix *unit = units; unit < units + unit_count; unit++) {
		uint64_t whole, part = 0;

		if (strcasecmp(name, unit->name) != 0)
			continue;
		while (fraction_length--)
			part = (part + (fraction[fraction_length] - '0') * unit->worth) / 10;
		if (read_digits(text, whole_length, &whole) ||
		    __builtin_mul_overflow(whole, unit->worth, &whole) ||
		    __builtin_add_overflow(whole, part, &whole))
			return -ERANGE;
		*out = whole;
		return 0;
	}
	return -EINVAL;
}

int parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit_suffix units[] = {
		{"ns", 1},
		{"us", NS_PER_US},
		{"µs", NS_PER_US},
		{"ms", NS_PER_MS},
		{"s", NS_PER_S},
		{"", NS_PER_S},
		{"m", 60 * NS_PER_S},
		{"min", 60 * NS_PER_S},
		{"h", 3600 * NS_PER_S},
		{"d", 86400 * NS_PER_S},
	};

	return parse_scaled(text, units, ARRAY_SIZE(units), ns);
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit_suffix units[] = {
		{"", 1},          {"B", 1},        {"k", 1 << 10},   {"kB", 1 << 10},
		{"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
		{"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30},
	};

	return parse_scaled(text, units, ARRAY_SIZE(units), bytes);
}

/* What follows RTMIN or RTMAX: nothing, or `sign` and a distance. */
static int parse_realtime_signal(const char *text, char sign, int *number)
{
	uint64_t distance = 0;

	if (*text && (*text != sign || parse_count(text + 1, &distance)))
		return -EINVAL;
	if (distance > (uint64_t)(SIGRTMAX - SIGRTMIN))
		return -ERANGE;
	*number = sign == '+' ? SIGRTMIN + (int)distance : SIGRTMAX - (int)distance;
	return 0;
}

static const struct {
	char name[8];
	int number;
} signal_names[] = {
	{"HUP", SIGHUP},   {"INT", SIGINT},       {"QUIT", SIGQUIT}, {"ILL", SIGILL},
	{"TRAP", SIGTRAP}, {"ABRT", SIGABRT},     {"BUS", SIGBUS},   {"FPE", SIGFPE},
	{"KILL", SIGKILL}, {"USR1", SIGUSR1},     {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
	{"PIPE", SIGPIPE}, {"ALRM", SIGALRM},     {"TERM", SIGTERM}, {"STKFLT", SIGSTKFLT},
	{"CHLD", SIGCHLD}, {"CONT", SIGCONT},     {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},
	{"TTIN", SIGTTIN}, {"TTOU", SIGTTOU},     {"URG", SIGURG},   {"XCPU", SIGXCPU},
	{"XFSZ", SIGXFSZ}, {"VTALRM", SIGVTALRM}, {"PROF", SIGPROF}, {"WINCH", SIGWINCH},
	{"POLL", SIGPOLL}, {"PWR", SIGPWR},       {"SYS", SIGSYS},
};

int parse_signal(const char *text, int *number)
{
	uint64_t given;

	if (!parse_count(text, &given)) {
		if (!given || given > (uint64_t)SIGRTMAX)
			return -ERANGE;
		*number = (int)given;
		return 0;
	}
	if (!strncasecmp(text, "SIG", 3))
		text += 3;
	if (!strncasecmp(text, "RTMIN", 5))
		return parse_realtime_signal(text + 5, '+', number);
	if (!strncasecmp(text, "RTMAX", 5))
		return parse_realtime_signal(text + 5, '-', number);
	for (size_t i = 0; i < ARRAY_SIZE(signal_names); i++) {
		if (!strcasecmp(text, signal_names[i].name)) {
			*number = signal_names[i].number;
			return 0;
		}
	}
	return -EINVAL;
}
