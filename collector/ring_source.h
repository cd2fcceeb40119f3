/* The source of native events: it empties this process's rings. */
#pragma once

#include "collector/source.h"

/* One at a time, after rings_init() or rings_reset() and before anything is recorded. */
int ring_source_create(struct source **out);
