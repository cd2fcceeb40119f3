/* Notices that say where the figures of a probed span are not what the program would do alone. */
#pragma once

#include "collector/probes/matcher.h"

enum site_notice {
	SITE_NOTICE_COST,
	SITE_NOTICE_TAIL_CALL,
	SITE_NOTICE_UNWOUND,
	SITE_NOTICES,
};

/* Zeroed means that none has been given. */
struct site_notices {
	unsigned count[SITE_NOTICES];
	bool is_given[PROBE_SITES_MAX][SITE_NOTICES];
};

/* Adds those that have become due to the matcher's stream. `sites` is of struct probe_site. */
void site_notices_give(struct site_notices *notices, struct matcher *matcher,
		       const struct buffer *sites);
