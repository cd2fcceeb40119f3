/* A session's snapshot files: when they are taken, and which events go with them. */
#pragma once

#include "live/flight.h"
#include "live/writer.h"

/* Used by the collector's thread. */
struct capture {
	struct analyzer *analyzer;
	struct writer *writer;
	say_function *say;
	struct flight flight;
	size_t flight_divisor; /* above 1 where many sessions share the memory for flight recorders
				*/
	bool has_time, has_triggers;
	bool said_busy;
};

/* Takes what the settings say of snapshots, triggers and the recorder. Returns 0 or -ENOMEM. */
int capture_retune(struct capture *capture, const struct settings *settings);

/* Of that, only the size of the flight recorder. */
void capture_size_flight(struct capture *capture, const struct settings *settings);

/* The same calls on the analyzer, with the flight recorder and the triggers kept in step. */
int capture_feed(struct capture *capture, const struct event_batch *batch);
int capture_advance(struct capture *capture, uint64_t time_ns);

/* For the snapshots of periods and spans. */
struct snapshot_taker capture_taker(struct capture *capture);

/* Adds what the flight recorder holds and what the triggers have skipped. */
void capture_annotate(const struct capture *capture, struct snapshot *snapshot);

/* Writes so many copies of one snapshot: one for each signal that came. */
void capture_history(struct capture *capture, unsigned copies);

/* Writes the last snapshot. `crash` says how the process ended, and is NULL if it exited. */
void capture_end(struct capture *capture, const char *crash);

/* At the end: writes the snapshots of the offenders whose window is still open. */
void capture_last_offences(struct capture *capture);
