#include "collector/rings/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/rings/hub.h"
#include "runtime/stacks/sampling.h"

static const struct {
	enum member_flag flag;
	const char *text;
} flag_notices[] = {
	{MEMBER_CROWDED, "some calls were too deep or in too many threads to be traced, so their "
			 "time is counted in their callers"},
	{MEMBER_HAS_NO_CLOCK, "the program can no longer read the clock, as under strict seccomp, "
			      "so its later spans are not traced"},
	{MEMBER_CANNOT_SAMPLE, "stacks are not sampled: that needs x86-64, Linux 5.9, and a "
			       "program that installs no seccomp filter"},
	{MEMBER_LACKS_TIMERS, "some threads have no stack samples: there are too many threads, or "
			      "a limit or a sandbox does not allow them a timer"},
};

static struct member_slot *slot_of(const struct ring_output *output)
{
	return &output->hub->reader.view.memory->members.slots[output->member];
}

static void add_now(struct ring_output *output, struct payload payload)
{
	if (output->present)
		ring_output_check(output, stream_add(output->present,
						     clock_now_ns() - output->origin_ns, payload));
}

void ring_output_notice(struct ring_output *output, const char *text)
{
	add_now(output, PAYLOAD(notice, {text, strlen(text)}));
}

void ring_output_loss(struct ring_output *output, uint32_t tid, uint64_t events)
{
	add_now(output, PAYLOAD(lost, LOSS_RING_FULL, tid, events));
}

static uint64_t definition_time_ns(const struct ring_output *output)
{
	const struct run_writer *run = &output->run;

	return (run->size ? run->start_ns : max_u64(run->last_ns, output->hub->reader.floor_ns)) -
	       output->origin_ns;
}

void ring_output_define(struct ring_output *output, struct payload payload)
{
	ring_output_check(output, stream_add(output->entries, definition_time_ns(output), payload));
}

void ring_output_meet_thread(struct ring_output *output, uint32_t tid)
{
	ring_output_check(output, native_threads_touch(&output->threads, tid, output->entries,
						       definition_time_ns(output)));
}

void ring_output_end_run(struct ring_output *output)
{
	struct run_writer *run = &output->run;

	if (run->size)
		ring_output_check(output, stream_inject(output->entries, EVENT_NATIVE_RUN,
							run->start_ns - output->origin_ns,
							run->bytes, run_writer_take(run)));
}

/* Returns the time in the stream. */
static uint64_t end_run_at(struct ring_output *output, uint64_t time_ns)
{
	ring_output_end_run(output);
	output->run.last_ns = max_u64(output->run.last_ns, time_ns);
	return output->run.last_ns - output->origin_ns;
}

void ring_output_take_note(struct ring_output *output, uint32_t tid, uint64_t time_ns,
			   const uint8_t *bytes, size_t size)
{
	output->run.last_ns =
		output->run.size ? output->run.last_ns : max_u64(output->run.last_ns, time_ns);
	request_tracker_take(&output->tracker, tid,
			     max_u64(time_ns, output->origin_ns) - output->origin_ns, bytes, size);
}

void ring_output_take_sample(struct ring_output *output, struct sample_entry entry)
{
	entry.time_ns = end_run_at(output, entry.time_ns);
	ring_output_check(output, stack_samples_take(&output->stacks, output->entries, entry));
}

void ring_output_tell_drop(struct ring_output *output, uint32_t tid, uint64_t time_ns)
{
	stack_samples_on_drop(&output->stacks, tid);
	request_tracker_abandon(&output->tracker, end_run_at(output, time_ns));
	ring_output_check(output, stream_add(output->entries, end_run_at(output, time_ns),
					     PAYLOAD(lost, LOSS_RING_FULL, tid)));
}

void ring_output_tell_exec(struct ring_output *output, uint64_t time_ns)
{
	stack_samples_on_exec(&output->stacks);
	request_tracker_abandon(&output->tracker, end_run_at(output, time_ns));
	ring_output_check(output, native_threads_end_all(&output->threads, output->entries,
							 end_run_at(output, time_ns)));
}

/* A new epoch makes each thread look at both, as it next records anything. */
static void retune(struct source *source, struct source_tuning tuning)
{
	struct ring_output *output = container_of(source, struct ring_output, source);
	const bool has_new_rate = tuning.sample_rate != output->tuning.sample_rate;

	if (tuning.paused && !output->tuning.paused)
		sampler_reset(&output->sampler, &output->threads);
	if (has_new_rate || tuning.paused != output->tuning.paused) {
		atomic_store(&slot_of(output)->sample_rate, tuning.sample_rate);
		atomic_store(&slot_of(output)->epoch,
			     2 * rings_next_serial(output->hub->reader.view.memory) +
				     tuning.paused);
	}
	output->tuning = tuning;
	if (has_new_rate && output->polls_hub)
		sampling_tell_threads();
}

void ring_output_take(struct ring_output *output, uint32_t member)
{
	const struct source_tuning tuning = output->tuning;

	output->member = member;
	output->read_member = output->read_member ? output->read_member : member;
	output->drops_told = 0;
	output->tuning = (struct source_tuning){0};
	retune(&output->source, tuning);
	if (output->entries)
		output->hub->reader.outputs[member] = output;
}

static int attach(struct ring_output *output, const struct source_poll *poll)
{
	int err = merge_add_stream(poll->merge, NULL, CAP_NONE, &output->present);

	err = err ? err : merge_add_stream(poll->merge, NULL, CAP_NONE, &output->samples);
	err = err ? err : merge_add_stream(poll->merge, NULL, CAP_NONE, &output->entries);
	err = err ? err : merge_add_stream(poll->merge, NULL, CAP_NONE, &output->requests);
	if (err)
		return err;
	output->tracker.origin_ns = output->origin_ns = output->run.last_ns = poll->origin_ns;
	cds_list_add_tail(&output->in_hub, &output->hub->reader.attached);
	ring_output_take(output, output->member);
	return 0;
}

static void tell_flags(struct ring_output *output)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_notices); i++) {
		if (member_has(slot_of(output), flag_notices[i].flag & ~output->flags_told)) {
			output->flags_told |= flag_notices[i].flag;
			ring_output_notice(output, flag_notices[i].text);
		}
	}
}

/* Returns the time of the first event that it holds back. */
static uint64_t send_requests(struct ring_output *output, uint64_t now_ns, uint64_t read_ns)
{
	struct request_tracker *tracker = &output->tracker;
	const uint64_t held_ns =
		outbox_flush(&tracker->outbox, output->requests, output->site_defined, read_ns);

	for (const char *text;
	     (text = request_tracker_next_notice(tracker, output->threads.pid, now_ns));)
		ring_output_notice(output, text);
	if (tracker->dropped)
		ring_output_loss(output, 0, tracker->dropped);
	tracker->dropped = 0;
	ring_output_check(output, tracker->outbox.err);
	return held_ns;
}

static int poll_output(struct source *source, struct source_poll *poll)
{
	struct ring_output *output = container_of(source, struct ring_output, source);
	struct ring_hub *hub = output->hub;
	int err = output->entries ? 0 : attach(output, poll);

	if (err)
		return err;
	if (output->polls_hub) {
		ring_hub_survey(hub);
		poll->poll_delay_ns = min_u64(poll->poll_delay_ns, ring_hub_read(hub, poll->last));
	}
	tell_flags(output);

	const bool ended = poll->last && (!output->polls_hub || hub->has_ended);
	const uint64_t read_ns =
		ended ? TIME_NEVER
		      : max_u64(hub->reader.floor_ns, poll->origin_ns) - poll->origin_ns;

	poll->watermark_ns = min_u64(
		poll->watermark_ns, min_u64(read_ns, send_requests(output, poll->now_ns, read_ns)));
	ring_output_check(output, stack_samples_define(&output->stacks, output->entries,
						       definition_time_ns(output), ended));
	if (!output->has_died)
		ring_output_check(output, native_threads_sweep(&output->threads, output->present,
							       poll->now_ns, read_ns));
	if (!output->tuning.paused)
		ring_output_check(output,
				  sampler_poll(&output->sampler, &hub->sampling_pace,
					       &output->threads, output->samples, poll, read_ns));
	return !output->err && poll->last && !ended ? SOURCE_MORE : output->err;
}

static void destroy(struct source *source)
{
	struct ring_output *output = container_of(source, struct ring_output, source);

	request_tracker_finish(&output->tracker);
	stack_samples_finish(&output->stacks);
	sampler_finish(&output->sampler);
	native_threads_finish(&output->threads);
	if (output->polls_hub)
		ring_hub_destroy(output->hub);
	free(output);
}

int ring_output_create(struct ring_hub *hub, pid_t pid, const char *program,
		       struct ring_output **out)
{
	struct ring_output *output = calloc(1, sizeof(*output));

	if (!output)
		return -ENOMEM;
	output->source = (struct source){poll_output, destroy, retune, .code = &hub->code};
	output->hub = hub;
	output->tracker.outbox.names = &hub->request_names;
	output->threads.pid = pid;
	stack_samples_init(&output->stacks, &hub->code, &hub->unwind_tables, pid);
	snprintf(output->threads.process_name, THREAD_NAME_SIZE, "%s", program);
	CDS_INIT_LIST_HEAD(&output->in_hub);
	*out = output;
	return 0;
}
