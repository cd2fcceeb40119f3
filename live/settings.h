/* The one table behind both EVTAP_NAME in the environment and --name on the command line. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/macros.h"
#include "collector/endpoint.h"

/* Zero or empty means off. */
struct settings {
	char out[PATH_MAX];
	int signal;
	uint64_t history_ns, bucket_ns, every_ns;
	char window[1024];
	uint64_t keep;
	char record[PATH_MAX];
	struct endpoint eventlog;
	uint64_t heap_ns; /* between censuses */
};

struct setting {
	const char *name;         /* "history" */
	const char *variable;     /* "EVTAP_HISTORY" */
	const char *value_name;   /* "TIME" */
	const char *default_text; /* "60s" */
	const char *help;
	const char *expected; /* completes "expected ...", for a value that is refused */

	/* Returns 0, or a negative errno and changes nothing. */
	int (*set)(struct settings *settings, const char *text);
	const char *bare_text; /* what --name means by itself; NULL if it needs a value */
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* Tells the user something, in one line with no newline. */
typedef void say_function(const char *format, ...) PRINTF_LIKE(1, 2);

void settings_set_defaults(struct settings *settings);

/*
 * The defaults, and over them what the environment sets; a bad value is said and left out.
 * `out` becomes an absolute path. A setuid program takes nothing from its environment.
 */
void settings_init(struct settings *settings, say_function *say);
