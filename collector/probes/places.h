/* Turns what the options name into places in files, at which the kernel can set probes. */
#pragma once

#include "base/error.h"
#include "collector/probes/image.h"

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

/* Zero it, and set `pid` and `say`. */
struct places {
	struct buffer images; /* of struct image *: the caller fills it */
	struct buffer sites;  /* of struct probe_site, by number */
	struct buffer sets;   /* of struct place_set, in the order in which to set them */
	struct buffer found;  /* until places_seal() */
	pid_t pid;            /* whose root folder paths start from */
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2); /* for warnings */
};

/* Each takes an option's text. They return 0 or a negative errno: -EBADMSG for bad syntax. */
int places_add_usdt(struct places *places, const char *text, struct error *error);
int places_add_function(struct places *places, const char *text, struct error *error);

/* Fills `sets`. Returns 0 or -ENOMEM. */
int places_seal(struct places *places);
void places_finish(struct places *places);
