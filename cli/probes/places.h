/* Turns what the options name into places in files, at which the kernel can set probes. */
#pragma once

#include "cli/probes/image.h"

/* What one link sets. The three buffers are of uint64_t, and equally long. */
struct place_set {
	const struct image *image;
	bool on_return;
	struct buffer offsets, semaphores, cookies;
};

struct probe_site {
	char name[512], category[64];
	bool is_found;
};

/* Zeroed means empty. */
struct places {
	struct buffer images; /* of struct image *: the caller fills it */
	struct buffer sites;  /* of struct probe_site, by number */
	struct buffer sets;   /* of struct place_set, in the order in which to set them */
	struct buffer found;  /* until places_seal() */
	pid_t pid;            /* whose root folder paths start from */
};

/* Each takes an option's text. They return an exit status, and have complained unless it is 0. */
int places_add_usdt(struct places *places, const char *text);
int places_add_function(struct places *places, const char *text);

/* Fills `sets`. */
int places_seal(struct places *places);
void places_finish(struct places *places);
