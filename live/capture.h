/* A session's snapshot files: when they are taken, and which events go with them. */
#pragma once

#include "live/flight.h"
#include "live/writer.h"

/* The collector's thread's. */
struct capture {
	struct analyzer *analyzer;
	struct writer *writer;
	say_function *say;
	struct flight flight;
	bool has_triggers;
	bool said_busy;
};

/* For the snapshots of periods and spans. */
struct snapshot_taker capture_taker(struct capture *capture);

/* Adds what the flight recorder holds and what the triggers have skipped. */
void capture_annotate(const struct capture *capture, struct snapshot *snapshot);

/* Signals that come together each get their files, from one reading of the figures. */
void capture_history(struct capture *capture, unsigned copies);

/* Of the offenders that are due. With `last`, of all. */
void capture_offences(struct capture *capture, bool last);
