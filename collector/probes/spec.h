/* One --usdt or --uprobe, with the options that follow it. Those that were not given are NULL. */
#pragma once

#include <stdbool.h>

#define PROBE_ATTRIBUTES_MAX 4

struct probe_spec {
	bool is_usdt;
	const char *text; /* PROVIDER:START,DONE, or else [FILE:]FUNCTION */
	const char *until, *pair_by, *name_by;
	const char *attributes[PROBE_ATTRIBUTES_MAX];
};
