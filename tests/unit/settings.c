#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/parse.h"
#include "live/settings.h"

static int lines_said;

static void count_line(const char *format UNUSED, ...)
{
	lines_said++;
}

static uint64_t parsed(int (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;
	int err = parse(text, &value);

	return err ? (uint64_t)err : value;
}

static void durations_and_sizes_are_exact(void **state UNUSED)
{
	static const char *const bad[] = {"",   ".",   "s",    "-1s", "1.2.3s",
					  "5x", "1e3", "1,5s", "1sx"};

	assert_int_equal(parsed(parse_duration, "250ms"), 250000000);
	assert_int_equal(parsed(parse_duration, "1.5s"), 1500000000);
	assert_int_equal(parsed(parse_duration, ".1"), 100000000);
	assert_int_equal(parsed(parse_duration, "1.000000001 s"), 1000000001);
	assert_int_equal(parsed(parse_duration, "2m"), 120000000000);
	assert_int_equal(parsed(parse_duration, "0.25h"), 900000000000);
	assert_int_equal(parsed(parse_duration, "18446744074s"), -ERANGE);
	assert_int_equal(parsed(parse_duration, "99999999999999999999ns"), -ERANGE);
	assert_int_equal(parsed(parse_size, "1.5M"), 1572864);
	assert_int_equal(parsed(parse_size, "4GiB"), 4294967296);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(parsed(parse_duration, bad[i]), -EINVAL);
		assert_int_equal(parsed(parse_count, bad[i]), -EINVAL);
	}
}

static int signal_named(const char *text)
{
	int number;
	int err = parse_signal(text, &number);

	return err ? err : number;
}

static void signals_go_by_name_or_number(void **state UNUSED)
{
	assert_int_equal(signal_named("USR1"), SIGUSR1);
	assert_int_equal(signal_named("sigwinch"), SIGWINCH);
	assert_int_equal(signal_named("1"), SIGHUP);
	assert_int_equal(signal_named("RTMIN+3"), SIGRTMIN + 3);
	assert_int_equal(signal_named("SIGRTMAX-1"), SIGRTMAX - 1);
	assert_int_equal(signal_named("RTMIN+99"), -ERANGE);
	assert_int_equal(signal_named("RTMAX+1"), -EINVAL);
	assert_int_equal(signal_named("SIG"), -EINVAL);
}

static void every_default_is_a_good_value(void **state UNUSED)
{
	struct settings settings;

	for (size_t i = 0; i < setting_count; i++)
		assert_int_equal(setting_table[i].set(&settings, setting_table[i].default_text), 0);
}

static void the_environment_overrides_defaults_unless_it_is_bad(void **state UNUSED)
{
	struct settings settings;

	clearenv();
	assert_int_equal(chdir("/"), 0);
	setenv("EVTAP_OUT", "traces", 1);
	setenv("EVTAP_EVERY", "1.5s", 1);
	setenv("EVTAP_SIGNAL", "SEGV", 1);
	setenv("EVTAP_BUCKET", "0", 1);
	setenv("EVTAP_KEEP", "", 1);
	settings_init(&settings, count_line);
	assert_int_equal(lines_said, 2);
	assert_string_equal(settings.out, "/traces");
	assert_string_equal(settings.window, "");
	assert_int_equal(settings.every_ns, 1500 * NS_PER_MS);
	assert_int_equal(settings.signal, SIGUSR2);
	assert_int_equal(settings.history_ns, 60 * NS_PER_S);
	assert_int_equal(settings.bucket_ns, 100 * NS_PER_MS);
	assert_int_equal(settings.keep, 100);
}

static void a_path_may_be_as_long_as_the_kernel_allows(void **state UNUSED)
{
	static struct settings settings;
	char text[sizeof("out=") + PATH_MAX] = "out=", why[SETTING_WHY_SIZE];
	const struct setting *changed;

	settings_set_defaults(&settings);
	memset(text + strlen("out="), '/', PATH_MAX);
	assert_int_not_equal(settings_change(&settings, text, &changed, why), 0);
	text[strlen(text) - 1] = '\0';
	assert_int_equal(settings_change(&settings, text, &changed, why), 0);
	assert_int_equal(strlen(settings.out), PATH_MAX - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_and_sizes_are_exact),
		cmocka_unit_test(signals_go_by_name_or_number),
		cmocka_unit_test(every_default_is_a_good_value),
		cmocka_unit_test(the_environment_overrides_defaults_unless_it_is_bad),
		cmocka_unit_test(a_path_may_be_as_long_as_the_kernel_allows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
