/*
 * The quick way through a run of native events. Most spans begin and end close together, and are
 * among nobody's slowest. They go straight into their labels' figures, and never become a struct
 * span. The figures come out as if each event had been taken by itself.
 */
#pragma once

#include "analyzer/state.h"
#include "eventlog/run.h"

/* Takes begins and ends off the front of the run. It leaves whatever needs more than that. */
void runs_take_spans(struct analyzer *analyzer, struct run_reader *reader);
