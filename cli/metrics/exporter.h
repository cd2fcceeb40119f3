/* Keeps Prometheus counters for each TARGET. Each process is polled by a thread of its own. */
#pragma once

#include <stdio.h>

#include "cli/target/group.h"

struct exporter;

/* Returns an exit status, and has complained unless that is 0. `texts` must outlive it. */
int exporter_create(char *const *texts, size_t count, bool children, size_t name_limit,
		    struct exporter **out);
void exporter_destroy(struct exporter *exporter);

/* Takes in new processes, and lets go of those that have ended. For the creator's thread. */
void exporter_refresh(struct exporter *exporter);

/* Asks every process, waits briefly for those that answered last time, and writes. Any thread. */
void exporter_scrape(struct exporter *exporter, bool openmetrics, FILE *out);
