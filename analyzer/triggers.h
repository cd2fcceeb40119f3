/*
 * Watches for spans, pauses and heaps that pass a limit, and chooses which of them to report. An
 * offence is a small snapshot with the `offender`, and with the trends, which reach further back
 * than the flight recorder.
 */
#pragma once

#include "analyzer/analyzer.h"

struct label;
struct span;

/* Only while the analyzer has `triggers`. */
void triggers_on_label(struct analyzer *analyzer, struct label *label);
void triggers_on_span_end(struct analyzer *analyzer, struct span *span);
void triggers_on_pause_end(struct analyzer *analyzer);
void triggers_on_live(struct analyzer *analyzer, uint64_t bytes);
void triggers_finish(struct analyzer *analyzer);
