/* Triggers as people write them: request>250ms,GC>50ms,live>2GB. */
#pragma once

#include "snapshot/snapshot.h"

#define TRIGGERS_MAX 16
#define TRIGGER_TEXT_MAX 1024

struct trigger_rule {
	enum offender_kind kind;
	uint32_t name_at, name_size; /* in the text */
	uint64_t limit;              /* nanoseconds, or bytes */
};

/* Zeroed means none. */
struct trigger_rules {
	char text[TRIGGER_TEXT_MAX];
	struct trigger_rule rules[TRIGGERS_MAX];
	size_t count;
};

/* Returns 0, or -EINVAL with the cause in `why`. */
int trigger_rules_parse(const char *text, struct trigger_rules *out, char *why, size_t why_size);
