/* What the traces hold that is not read as it stands. Each kind is counted in a notice. */
#pragma once

#include "collector/chrome/timeline.h"

enum chrome_skip {
	SKIP_SAMPLE,
	SKIP_FLOW,
	SKIP_ASYNC_STEP,
	SKIP_OBJECT,
	SKIP_MEMORY_DUMP,
	SKIP_RUNTIME,
	SKIP_MESSAGE,
	SKIP_OTHER_EVENT,
	SKIP_COUNTER_VALUE,
	SKIP_SYSTEM_TRACE,
	SKIP_FILE,
	SKIP_LEFT_OUT, /* the kinds before this are left out, and the rest are changed */
	SKIP_NEGATIVE_LENGTH = SKIP_LEFT_OUT,
	SKIP_ROUNDED,
	SKIP_KINDS,
};

/* The kind of an event whose phase is not read. */
enum chrome_skip chrome_skip_of_phase(char phase);

void chrome_skips_put_notices(const uint64_t counts[SKIP_KINDS], struct chrome_timeline *timeline);
