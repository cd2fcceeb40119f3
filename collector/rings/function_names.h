/* Names the sites of instrumented functions, and says which of them the user wants. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "collector/symbols/demangle.h"

#define FUNCTION_GLOBS_SIZE 2048
#define FUNCTION_NAME_SIZE 512
#define MODULES_OPEN 64

struct site_table;

/* Globs with commas between. If `keep` is empty, all that is not dropped is kept. */
struct function_filter {
	char keep[FUNCTION_GLOBS_SIZE], drop[FUNCTION_GLOBS_SIZE];
};

/* Zeroed means empty, with no filter. */
struct function_names {
	const struct function_filter *filter;
	struct open_module {
		uint16_t site;
		struct symbols symbols;
		char name[NAME_MAX + 1];
	} open[MODULES_OPEN];
	size_t opened;
	struct demangler demangler;
};

/*
 * Fills `name`, and returns that of the module, or NULL if the function is filtered out. `module`
 * is the number of a site, and `pid` a process that has that module, or had it.
 */
const char *function_names_get(struct function_names *names, const struct site_table *sites,
			       pid_t pid, uint16_t module, uint32_t address,
			       char name[FUNCTION_NAME_SIZE]);

void function_names_finish(struct function_names *names);
