#include "live/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/mailbox.h"
#include "base/thread.h"
#include "base/utf8_locale.h"
#include "live/retention.h"
#include "report/text/offender.h"

#define QUEUE_SLOTS 160
#define ROUTINE_SLOTS 128
#define ROUTINE_BYTES (4u << 20)
#define QUEUE_BYTES (32u << 20)
#define COMPLAINT_INTERVAL_NS (60 * NS_PER_S)

struct queued_job {
	struct cds_lfs_node link;
	struct writer_job job;
	uint64_t keep;
	bool html, eventlog;
	char out[PATH_MAX];
};

struct writer {
	say_function *say;
	struct thread checker, thread;
	MAILBOX(struct queued_job) queue;
	struct queued_job stop;     /* the last message */
	atomic_size_t count, bytes; /* of the jobs that are not written yet */

	/* Used by the submitting thread. */
	const struct settings *settings;
	uint64_t skipped, skipped_said, next_complaint_ns, next_start_ns;

	/* Used by the checker, and then by the writing thread. */
	char out[PATH_MAX];
	int folder; /* open during a job */
	int last_err, last_events_err, last_page_err;
	uint64_t failed, next_number;
	struct retention retentions[SNAPSHOT_CAUSES];
};

static void note_result(struct writer *writer, int err)
{
	if (err && err != writer->last_err)
		writer->say("cannot write snapshots in %s: %s; set EVTAP_OUT to another folder, or "
			    "use 'evtap snapshot'",
			    writer->out, errno_text(-err));
	writer->last_err = err;
}

/* Has a thread of its own, because looking up a path can block on a stuck disk. */
static void check_folder(void *context)
{
	struct writer *writer = context;
	int folder = snapshot_folder_open(writer->out);

	if (folder < 0) {
		note_result(writer, folder);
		return;
	}
	if (faccessat(folder, ".", W_OK | X_OK, 0))
		note_result(writer, -errno);
	close(folder);
}

static int next_events(void *replay, struct buffer *bytes)
{
	return replay_write(replay, bytes);
}

static int write_files(struct writer *writer, const struct snapshot *snapshot,
		       struct queued_job *queued, bool has_page, struct snapshot_files *files)
{
	struct replay *events = &queued->job.events;
	const struct event_supply replayed = {events, next_events};
	const struct snapshot_files_opts opts = {
		.cause = queued->job.cause,
		.events = queued->eventlog && replay_has_events(events) ? &replayed : NULL,
		.has_page = has_page,
		.least_number = writer->next_number,
	};

	return snapshot_files_write(writer->folder, snapshot, &opts, files);
}

/* Writing the eventlog consumes the events, so the page is made first and written last. */
static int write_files_and_page(struct writer *writer, const struct snapshot *snapshot,
				struct queued_job *queued, struct snapshot_files *files)
{
	struct writer_job *job = &queued->job;
	struct phrase cause =
		job->cause == CAUSE_TRIGGER ? describe_offence(snapshot) : phrase("%s", "");
	const struct page_opts opts = {
		.source = queued->eventlog ? files->events : "",
		.slow_ns = snapshot->slow_ns,
		.cause = *cause.text ? cause.text : NULL,
		.program = snapshot_text(snapshot, snapshot->program),
	};
	struct page *page = NULL;
	int page_err = replay_has_events(&job->events) ? replay_make_page(&job->events, opts, &page)
						       : -ENODATA;
	int err = write_files(writer, snapshot, queued, !page_err, files);

	if (!err) {
		page_err =
			page_err ? page_err : snapshot_files_add_page(writer->folder, page, files);
		if (page_err && page_err != writer->last_page_err)
			writer->say("cannot write %s: %s", files->page,
				    page_err == -ENODATA
					    ? "the flight recorder has no events for it"
					    : errno_text(-page_err));
		writer->last_page_err = page_err;
	}
	page_destroy(page);
	return err;
}

static void note_events_result(struct writer *writer, const struct snapshot_files *files)
{
	if (files->events_err && files->events_err != writer->last_events_err)
		writer->say("cannot write %s: %s; the picture and the totals were written",
			    files->events, errno_text(-files->events_err));
	writer->last_events_err = files->events_err;
}

static void say_offence(struct writer *writer, const struct snapshot *snapshot, const char *name)
{
	uint64_t skipped = snapshot->offender.skipped;
	struct phrase others = phrase(", %s skipped", describe_many(skipped, "other").text);

	writer->say("%s%s: %s", describe_offence(snapshot).text, skipped ? others.text : "",
		    name ? phrase("see %s/%s", writer->out, name).text : "no snapshot was written");
}

static void say_ending(struct writer *writer, const struct writer_job *job, const char *name)
{
	writer->say("%s %s: see %s/%s", snapshot_text(job->snapshot, job->snapshot->program),
		    job->ending ? job->ending : "has exited", writer->out, name);
}

static void do_job(struct writer *writer, struct queued_job *queued)
{
	struct writer_job *job = &queued->job;
	struct snapshot_files files = {0};
	struct snapshot *replayed = NULL;
	bool triggered = job->cause == CAUSE_TRIGGER;
	int err = triggered && !job->snapshot->offender.from_history
			  ? replay_measure(&job->events, job->snapshot, &replayed)
			  : 0;
	const struct snapshot *snapshot = replayed ? replayed : job->snapshot;

	writer->folder = snapshot_folder_open(writer->out);
	if (!err && writer->folder < 0)
		err = writer->folder;
	if (!err)
		err = queued->html ? write_files_and_page(writer, snapshot, queued, &files)
				   : write_files(writer, snapshot, queued, false, &files);
	note_result(writer, err);
	if (triggered)
		say_offence(writer, snapshot, err ? NULL : files.svg);
	if (err) {
		writer->failed++;
	} else {
		note_events_result(writer, &files);
		writer->next_number = files.number + 1;
		if (cause_is_last(job->cause))
			say_ending(writer, job, files.svg);
		if (job->cause != CAUSE_ASKED)
			retention_add(&writer->retentions[job->cause], writer->folder, job->cause,
				      queued->keep, snapshot, &files);
	}
	if (writer->folder >= 0)
		close(writer->folder);
	free(replayed);
}

/* The files in the old folder no longer count against `keep`. */
static void leave_folder(struct writer *writer)
{
	writer->last_err = 0;
	for (size_t i = 0; i < SNAPSHOT_CAUSES; i++)
		retention_finish(&writer->retentions[i]);
}

static void write_jobs(void *context)
{
	struct writer *writer = context;
	struct queued_job *queued;

	thread_join(&writer->checker);
	while ((queued = mailbox_wait(&writer->queue)) != &writer->stop) {
		if (strcmp(writer->out, queued->out) != 0) {
			leave_folder(writer);
			memcpy(writer->out, queued->out, sizeof(writer->out));
		}
		do_job(writer, queued);
		replay_finish(&queued->job.events);
		atomic_fetch_sub_explicit(&writer->count, 1, memory_order_relaxed);
		atomic_fetch_sub_explicit(&writer->bytes, queued->job.snapshot->size,
					  memory_order_relaxed);
		free(queued->job.snapshot);
		free(queued);
	}
	if (writer->failed > 1)
		writer->say("%" PRIu64 " snapshots could not be written", writer->failed);
	leave_folder(writer);
}

int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out)
{
	struct writer *writer = malloc(sizeof(*writer));

	if (!writer)
		return -ENOMEM;
	*writer = (struct writer){say, .settings = settings};
	memcpy(writer->out, settings->out, sizeof(writer->out));
	utf8_locale_watch_forks();

	int err =
		check_out ? thread_start(&writer->checker, "evtap-check", check_folder, writer) : 0;

	if (err) {
		free(writer);
		return err;
	}
	*out = writer;
	return 0;
}

static void say_skipped(struct writer *writer)
{
	writer->say("snapshots come faster than they can be written: %" PRIu64 " skipped so far",
		    writer->skipped);
	writer->skipped_said = writer->skipped;
	writer->next_complaint_ns = clock_now_ns() + COMPLAINT_INTERVAL_NS;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->skipped != writer->skipped_said)
		say_skipped(writer);
	mailbox_send(&writer->queue, &writer->stop);
	if (writer->thread.name)
		thread_join(&writer->thread);
	else
		write_jobs(writer);
	free(writer);
}

static void count_skipped(struct writer *writer)
{
	writer->skipped++;
	if (clock_now_ns() >= writer->next_complaint_ns)
		say_skipped(writer);
}

bool writer_admit(struct writer *writer, enum snapshot_cause cause)
{
	size_t count = atomic_load_explicit(&writer->count, memory_order_relaxed);
	size_t bytes = atomic_load_explicit(&writer->bytes, memory_order_relaxed);
	bool has_room = cause == CAUSE_ROUTINE ? count < ROUTINE_SLOTS && bytes < ROUTINE_BYTES
					       : cause_is_last(cause) || (count < QUEUE_SLOTS &&
									  bytes < QUEUE_BYTES);

	if (!has_room)
		count_skipped(writer);
	return has_room;
}

/* If it cannot start, the jobs stay queued until it can, or until writer_destroy(). */
static void start_thread(struct writer *writer)
{
	if (writer->thread.name || clock_now_ns() < writer->next_start_ns)
		return;

	int err = thread_start(&writer->thread, "evtap-write", write_jobs, writer);

	if (err) {
		writer->say("snapshots are delayed: cannot start a thread to write them: %s",
			    errno_text(-err));
		writer->next_start_ns = clock_now_ns() + COMPLAINT_INTERVAL_NS;
	}
}

void writer_submit(struct writer *writer, struct writer_job *job)
{
	const struct settings *settings = writer->settings;
	bool admitted = writer_admit(writer, job->cause);
	struct queued_job *queued = admitted ? malloc(sizeof(*queued)) : NULL;

	if (!queued) {
		if (admitted)
			count_skipped(writer);
		free(job->snapshot);
		replay_finish(&job->events);
		return;
	}
	*queued = (struct queued_job){
		.job = *job,
		.keep = settings->keep,
		.html = settings->html,
		.eventlog = job->cause != CAUSE_EXIT || settings->out_is_chosen,
	};
	memcpy(queued->out, settings->out, sizeof(queued->out));
	atomic_fetch_add_explicit(&writer->count, 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&writer->bytes, job->snapshot->size, memory_order_relaxed);
	mailbox_send(&writer->queue, queued);
	/* The last job needs no thread: writer_destroy() comes next. */
	if (!cause_is_last(job->cause))
		start_thread(writer);
}
