/* Turns what the options name into places in files, at which the kernel can set probes. */
#pragma once

#include "base/error.h"
#include "collector/probes/functions.h"
#include "collector/probes/uprobes.h"
#include "collector/probes/values.h"

struct probe_site {
	char name[PROBE_NAME_SIZE], category[64];
	struct site_values values;
};

/* Zero it, and set `pid`. */
struct places {
	struct buffer images;  /* of struct image *: the caller fills it */
	struct buffer sites;   /* of struct probe_site, by number */
	struct buffer uprobes; /* of struct uprobe */
	struct buffer plans;   /* of struct probe_plan, by number from 1 */
	pid_t pid;             /* paths start from its root folder */
};

/* Returns 0 or a negative errno: -EBADMSG for bad syntax. The spec's texts must last. */
int places_add(struct places *places, const struct probe_spec *spec, struct error *error);

/* Puts the uprobes in the order in which to set them. Returns 0 or -ENOMEM. */
int places_seal(struct places *places);
void places_finish(struct places *places);
