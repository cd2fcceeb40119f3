/* One process's share of what the rings hold, as a source. Times are CLOCK_MONOTONIC. */
#pragma once

#include "collector/requests/tracker.h"
#include "collector/rings/sampler.h"
#include "collector/samples/samples.h"
#include "collector/source.h"
#include "eventlog/run.h"
#include "runtime/rings.h"

struct ring_hub;

/* It takes entries from its first poll on. */
struct ring_output {
	struct source source;
	struct ring_hub *hub;
	struct cds_list_head in_hub;
	bool polls_hub; /* it is the hub's only output, and owns it */
	struct source_tuning tuning;
	bool has_died; /* the process: so its threads did not end, and their spans stay open */
	int err;

	uint32_t member;      /* its slot. After an exec, the newest */
	uint32_t read_member; /* that of the latest entry */
	uint32_t flags_told;
	uint64_t drops_told;

	uint64_t origin_ns;
	struct stream *entries;
	struct stream *present; /* what we find out by ourselves, at the time when we do */
	struct stream *samples;
	struct stream *requests;
	struct request_tracker tracker;
	struct native_threads threads;
	struct sampler sampler;
	struct stack_samples stacks;
	struct run_writer run;
	/* Most of these two stay 0, and take no memory. */
	bool site_defined[SITE_LIMIT];
	uint16_t short_codes[RUN_SITE_LIMIT
			     << ENTRY_KIND_BITS]; /* by an entry's argument and kind */
};

/* `pid` is 0 if the process's threads cannot be looked up. */
int ring_output_create(struct ring_hub *hub, pid_t pid, const char *program,
		       struct ring_output **out);

/* The entries of that member go to this output from now on. */
void ring_output_take(struct ring_output *output, uint32_t member);

/* Each of these says something as of the present. */
void ring_output_notice(struct ring_output *output, const char *text);
void ring_output_loss(struct ring_output *output, uint32_t tid, uint64_t events);

/* The rest is for the reader. */

static inline void ring_output_check(struct ring_output *output, int err)
{
	output->err = output->err ? output->err : err;
}

/* Adds what describes the entries to come, ahead of the open run. */
void ring_output_define(struct ring_output *output, struct payload payload);
void ring_output_meet_thread(struct ring_output *output, uint32_t tid);

/* These two end the open run, and say something at `time_ns`. */
void ring_output_tell_drop(struct ring_output *output, uint32_t tid, uint64_t time_ns);
void ring_output_tell_exec(struct ring_output *output, uint64_t time_ns);

/* Takes a note of runtime/traffic/notes.h. */
void ring_output_take_note(struct ring_output *output, uint32_t tid, uint64_t time_ns,
			   const uint8_t *bytes, size_t size);

void ring_output_take_sample(struct ring_output *output, struct sample_entry entry);

void ring_output_end_run(struct ring_output *output);

/* Prepares for an entry, and returns its time, which is never before the one that came last. */
static inline uint64_t ring_output_turn(struct ring_output *output, uint32_t tid, uint64_t time_ns)
{
	time_ns = max_u64(time_ns, output->run.last_ns);
	if (unlikely(run_writer_is_full(&output->run, time_ns)))
		ring_output_end_run(output);
	run_writer_turn(&output->run, tid, time_ns);
	return time_ns;
}
