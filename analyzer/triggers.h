/*
 * Watches for spans, pauses and heaps that pass a limit, and chooses which of them to report. An
 * offence is a small snapshot that holds its `offender`, and the trends, which no replay could
 * give.
 */
#pragma once

#include "analyzer/analyzer.h"
#include "analyzer/trigger_rules.h"

struct label;

/* How often analyzer_take_offence() should be asked, while there are triggers. */
#define TRIGGER_PACE_NS (20 * NS_PER_MS)

/* A trigger that stays as it was keeps its state. Returns 0 or -ENOMEM. */
int analyzer_set_triggers(struct analyzer *analyzer, const struct trigger_rules *rules);

/*
 * An offence whose window, from its start_ns to its end_ns, is over; or NULL. One that began before
 * `hurry_ns` does not wait for that. The caller frees it.
 */
struct snapshot *analyzer_take_offence(struct analyzer *analyzer, uint64_t hurry_ns);

/* How many have passed a limit and will have no report. */
uint64_t analyzer_offenders_skipped(const struct analyzer *analyzer);

/* SCOPE_HISTORY, with the offender. */
int analyzer_snapshot_offence(struct analyzer *analyzer, const struct snapshot *offence,
			      struct snapshot **out);

/* The rest is for the analyzer, and only while it has `triggers`. */
void triggers_on_label(struct analyzer *analyzer, struct label *label);
void triggers_on_span_end(struct analyzer *analyzer, struct span *span);
void triggers_on_pause_end(struct analyzer *analyzer);
void triggers_on_live(struct analyzer *analyzer, uint64_t bytes);
void triggers_finish(struct analyzer *analyzer);

/* Whether it follows so many threads and open spans that a replay's copy would take over 5 MB. */
bool analyzer_is_crowded(const struct analyzer *analyzer);
