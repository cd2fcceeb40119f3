/* Turns what the options name into places in files, at which the kernel can set probes. */
#pragma once

#include "base/error.h"
#include "collector/probes/image.h"
#include "collector/probes/uprobes.h"

struct probe_site {
	char name[512], category[64];
	bool is_found;
};

/* Zero it, and set `pid`. */
struct places {
	struct buffer images;  /* of struct image *: the caller fills it */
	struct buffer sites;   /* of struct probe_site, by number */
	struct buffer uprobes; /* of struct uprobe */
	pid_t pid;             /* paths start from its root folder */
};

/* Each takes an option's text. They return 0 or a negative errno: -EBADMSG for bad syntax. */
int places_add_usdt(struct places *places, const char *text, struct error *error);
int places_add_function(struct places *places, const char *text, struct error *error);

/* Puts the uprobes in the order in which to set them. Returns 0 or -ENOMEM. */
int places_seal(struct places *places);
void places_finish(struct places *places);
