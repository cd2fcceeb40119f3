/*
 * Our copies of the program's sites, which outlive a dlclose() of the code that they came from.
 * Equal sites share a number, so loading a library again and again uses no more of them.
 */
#pragma once

#include "runtime/abi.h"

#define SITE_BITS 16
#define SITE_LIMIT (1u << SITE_BITS)
#define SITE_OVERFLOW 1 /* shared by all that find no room */
#define SITE_STRINGS_MAX 8192

struct site_copy {
	uint32_t line;
	uint32_t size;
	char strings[]; /* as in struct evtap_site */
};

/* Once, before the others. Returns 0 or a negative errno. */
int sites_init(void);

/* The site's number, never 0. Sites that find no room share one. Lock-free. */
uint32_t site_intern(const struct evtap_site *site);

const struct site_copy *site_get(uint32_t id);
