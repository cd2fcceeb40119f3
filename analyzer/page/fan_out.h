#pragma once

#include "analyzer/observer.h"

struct observers {
	const struct observer *all;
	size_t count;
};

/* One observer that calls all of these, which must stay where they are. */
struct observer observers_join(struct observers *observers);
