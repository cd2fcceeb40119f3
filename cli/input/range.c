#include "cli/input/range.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/units.h"

#define DAY_NS (86400 * NS_PER_S)

enum {
	FROM,
	TO,
	LAST
};

/* [2027-01-31T]14:03[:20[.5]][Z]. With no date, the result is within the first day of 1970. */
static int parse_utc(const char *text, uint64_t *unix_ns, bool *dated)
{
	struct tm time = {.tm_year = 70, .tm_mday = 1}, day = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &day);
	uint64_t seconds_ns = 0;
	char seconds[32];

	*dated = rest && (*rest == 'T' || *rest == ' ');
	if (*dated)
		time = day;
	rest = strptime(*dated ? rest + 1 : text, "%H:%M", &time);
	if (rest && *rest == ':') {
		int length = (int)strspn(++rest, "0123456789.");

		snprintf(seconds, sizeof(seconds), "%.*s", length, rest);
		rest = parse_duration(seconds, &seconds_ns) || seconds_ns > 61 * NS_PER_S
			       ? NULL
			       : rest + length;
	}
	if (!rest || time.tm_year < 70 || time.tm_year > 300 ||
	    (*rest && strcmp(rest, "Z") != 0 && strcmp(rest, " UTC") != 0))
		return -EINVAL;
	*unix_ns = timegm(&time) * NS_PER_S + seconds_ns;
	return 0;
}

/* Picks the first day on which the log covers this time of day, or else the nearest day. */
static uint64_t place_in_log(uint64_t of_day_ns, const struct input_survey *survey)
{
	uint64_t first = survey->unix_ns_at_zero + survey->first_ns;
	uint64_t last = survey->unix_ns_at_zero + survey->last_ns;
	uint64_t next = first + (of_day_ns + DAY_NS - first % DAY_NS) % DAY_NS;

	return next <= last || next - last < first - (next - DAY_NS) ? next : next - DAY_NS;
}

static int read_time(const struct invocation *invocation, int option, const struct input *input,
		     const struct input_survey *survey, uint64_t *ns)
{
	const char *text = invocation->options[option];
	const char *name = invocation->command->options[option].name;
	uint64_t unix_ns;
	bool dated;

	if (!text || !parse_duration(text, ns))
		return STATUS_DONE;
	if (parse_utc(text, &unix_ns, &dated))
		return complain_of_usage(invocation->command,
					 "--%s takes a time into the run such as 1.5s, or a UTC "
					 "time such as 14:03:20, not '%s'",
					 name, text);
	if (survey->unix_ns_at_zero == FIGURE_NONE)
		return complain(
			"%s has no wall-clock time; give --%s as a time into the run, such as 1.5s",
			input->name, name);
	if (!dated)
		unix_ns = place_in_log(unix_ns, survey);
	*ns = (int64_t)(unix_ns - survey->unix_ns_at_zero) < 0 ? 0
							       : unix_ns - survey->unix_ns_at_zero;
	return STATUS_DONE;
}

bool range_is_given(const struct invocation *invocation, int first_option)
{
	const char *const *texts = invocation->options + first_option;

	return texts[FROM] || texts[TO] || texts[LAST];
}

int range_read(const struct invocation *invocation, int first_option, const struct input *input,
	       struct range *range)
{
	const char *const *texts = invocation->options + first_option;
	uint64_t from_ns = 0, to_ns = TIME_NEVER, last_ns = 0;
	struct input_survey survey;

	*range = (struct range){0};
	if (!range_is_given(invocation, first_option))
		return STATUS_DONE;
	if (texts[FROM] && texts[LAST])
		return complain_of_usage(
			invocation->command,
			"--from and --last both set the start; give only one of them");

	int status = invocation_duration(invocation, first_option + LAST, &last_ns);

	if (!status)
		status = input_survey(input, &survey);
	if (!status)
		status = read_time(invocation, first_option + FROM, input, &survey, &from_ns);
	if (!status)
		status = read_time(invocation, first_option + TO, input, &survey, &to_ns);
	if (status)
		return status;
	if (last_ns)
		from_ns = max_u64(min_u64(to_ns, survey.last_ns), last_ns) - last_ns;
	if (texts[FROM] && texts[TO] && from_ns >= to_ns && to_ns)
		return complain_of_usage(invocation->command, "--from must come before --to");
	if (from_ns > survey.last_ns || to_ns <= survey.first_ns)
		return complain("that time range is outside %s, which runs from %s to %s",
				input->name, units_duration(survey.first_ns).text,
				units_duration(survey.last_ns).text);
	*range = (struct range){from_ns, to_ns == TIME_NEVER ? 0 : to_ns};
	return STATUS_DONE;
}
