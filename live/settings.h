/* The one table behind both EVTAP_NAME in the environment and --name on the command line. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "analyzer/trigger_rules.h"
#include "base/buffer.h"
#include "base/macros.h"
#include "collector/rings/function_names.h"
#include "collector/wire/endpoint.h"
#include "runtime/stacks/sampling.h"

/* Not a setting: `evtap run` puts the pid of its command there. */
#define RUN_PID_VARIABLE "EVTAP_RUN_PID"

#define PREFIX_SIZE 128

/* Zero or empty means off. */
struct settings {
	char out[PATH_MAX];
	bool out_is_chosen; /* by the user: it is neither the default nor systemd's */
	int signal;
	uint64_t history_ns, bucket_ns, every_ns, slow_ns;
	char window[1024];
	char start[PREFIX_SIZE], stop[PREFIX_SIZE];
	uint64_t keep;
	uint64_t flight_bytes;
	bool html;
	bool lttng;
	bool reveal;
	bool requests;
	bool beside; /* the collector of a GHC program too */
	struct trigger_rules triggers;
	bool paused;
	char record[PATH_MAX];
	struct endpoint eventlog;
	struct function_filter functions;
	uint32_t depth;
	uint32_t sample_rate; /* or SAMPLE_RATE_AUTO */
	uint64_t heap_ns;     /* between censuses */
};

#define SETTING_VALUE_SIZE PATH_MAX
#define SETTING_WHY_SIZE 400

struct setting {
	const char *name;         /* "history" */
	const char *variable;     /* "EVTAP_HISTORY" */
	const char *value_name;   /* "TIME" */
	const char *default_text; /* "60s" */
	const char *help;
	const char *expected; /* completes "expected ...", for a value that is refused */

	/* Returns 0, or a negative errno and changes nothing. */
	int (*set)(struct settings *settings, const char *text);

	/* Only for one that can change in a running process: the text that would set it so. */
	void (*show)(const struct settings *settings, char text[SETTING_VALUE_SIZE]);

	const char *bare_text; /* what --name means by itself; NULL if it needs a value */
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* Why `set` refuses the text. */
void setting_explain(const struct setting *setting, const char *text, char why[SETTING_WHY_SIZE]);

/* Takes NAME=VALUE, for a running process. Returns 0 and which it was, or -EINVAL and why. */
int settings_change(struct settings *settings, const char *word, const struct setting **changed,
		    char why[SETTING_WHY_SIZE]);

/* Append NAME=VALUE and a NUL: for one that can change, and for all that can. */
void setting_append(const struct setting *setting, const struct settings *settings,
		    struct buffer *words);
void settings_list(const struct settings *settings, struct buffer *words);

/* Tells the user something, in one line with no newline. */
typedef void say_function(const char *format, ...) PRINTF_LIKE(1, 2);

/* Whether the environment turns REVEAL on. */
bool settings_reveal_is_set(void);

/* Leaves `slow_ns` as it is unless the environment sets SLOW. Returns 0 or a negative errno. */
int settings_read_slow(uint64_t *slow_ns);

/* Whether they make a process write files of its own accord as it runs, or feed LTTng. */
bool settings_write_files(const struct settings *settings);

void settings_set_defaults(struct settings *settings);

/*
 * The defaults, and over them what the environment sets; a bad value is reported and ignored.
 * `out` becomes an absolute path. A setuid program takes nothing from its environment.
 */
void settings_init(struct settings *settings, say_function *say);
