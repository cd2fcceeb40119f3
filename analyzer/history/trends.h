/* A coarse history of the last 24 hours, in fixed memory. Its cells lengthen as the run goes on. */
#pragma once

#include "snapshot/draft.h"
#include "snapshot/trend_fit.h"

#define TREND_LABELS 8

struct analyzer;

/* They lie side by side, and not in the labels, because each turn visits all of them. */
struct label_rate {
	float rate, pace; /* spans a second in the last cell, and a moving mean of that */
	bool has_series;
};

struct trend_series {
	struct trend_cell {
		double count, time_ns, value, work; /* the last three are sums */
	} cells[TREND_POINTS_MAX];
	struct trend_point first, latest, before_latest;
	double peak;
	uint32_t label; /* of a rate: the label's index plus 1, or 0 */
};

struct trends {
	uint64_t start_ns, cell_ns; /* no cell_ns until the figures start */
	uint64_t turned_ns, due_ns;
	bool has_exited;
	struct buffer rates; /* of struct label_rate, by the label's index */
	struct trend_series series[TREND_RATE + TREND_LABELS]; /* by kind, and then the rates */
};

void trends_start(struct analyzer *analyzer);
void trends_finish(struct analyzer *analyzer);

/* A reading, now, of TREND_LIVE or TREND_RESIDENT. */
void trends_note(struct analyzer *analyzer, enum trend_kind kind, uint64_t bytes);

/* The runtime is exiting. Its last collection finds almost nothing live, so it is taken out. */
void trends_on_exit(struct analyzer *analyzer);

/* Call it after each cut. No event comes before `until_ns`. Returns when it needs the next cut. */
uint64_t trends_turn(struct analyzer *analyzer, uint64_t until_ns);

void trends_add_rows(struct draft *draft, const struct analyzer *analyzer);
