#include "live/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"
#include "base/utf8_locale.h"
#include "live/snapshot_files.h"
#include "report/text/offender.h"

#define QUEUE_SLOTS 160
#define ROUTINE_SLOTS 128
#define ROUTINE_BYTES (4u << 20)
#define QUEUE_BYTES (32u << 20)
#define COMPLAINT_INTERVAL_NS (60 * NS_PER_S)

/* Past these, the eventlogs of the snapshots that are next to go are removed ahead of them. */
#define ROUTINE_EVENT_BYTES (1u << 30)
#define TRIGGERED_EVENT_BYTES (256u << 20)

struct kept {
	uint64_t number, event_bytes;
	uint64_t severity; /* how many times its limit the offender took; else 0 */
};

/* Snapshots of one cause that are on disk, oldest first. */
struct shelf {
	struct buffer kept;
	uint64_t event_bytes;
};

struct writer {
	say_function *say;
	bool check_out;
	struct thread thread;
	struct bell bell;

	pthread_mutex_t lock; /* guards this group, and is never held over a system call */
	struct writer_job queue[QUEUE_SLOTS];
	size_t first, count, bytes; /* a job stays in the queue until it is written */
	bool closing, next_html;
	char next_out[PATH_MAX];
	uint64_t next_keep;

	/* The submitter's. */
	uint64_t skipped, skipped_said, next_complaint_ns;

	/* The writing thread's. */
	char out[PATH_MAX];
	uint64_t keep;
	bool html;
	int folder; /* or a negative errno */
	int last_err, last_events_err, last_page_err;
	uint64_t failed, next_number;
	struct shelf routine, triggered;
};

static void note_result(struct writer *writer, int err)
{
	if (err && err != writer->last_err)
		writer->say("cannot write snapshots in %s: %s; set EVTAP_OUT to another folder, or "
			    "use `evtap snapshot`",
			    writer->out, strerrordesc_np(-err));
	writer->last_err = err;
}

static void check_folder(struct writer *writer)
{
	if (writer->folder < 0)
		note_result(writer, writer->folder);
	else if (faccessat(writer->folder, ".", W_OK | X_OK, 0))
		note_result(writer, -errno);
}

static int next_events(void *replay, struct buffer *bytes)
{
	return replay_write(replay, bytes);
}

static int write_files(struct writer *writer, const struct snapshot *snapshot,
		       struct replay *events, struct snapshot_files *files)
{
	const struct event_supply replayed = {events, next_events};
	const struct event_supply *supply = replay_has_events(events) ? &replayed : NULL;

	if (writer->folder >= 0) {
		int err = snapshot_files_write(writer->folder, snapshot, supply,
					       writer->next_number, files);

		if (err != -ENOENT && err != -ESTALE)
			return err;
		close(writer->folder); /* it was removed, and may have been made again */
	}
	writer->folder = snapshot_folder_open(writer->out);
	if (writer->folder < 0)
		return writer->folder;
	return snapshot_files_write(writer->folder, snapshot, events->reader ? NULL : supply,
				    writer->next_number, files);
}

/* The page is measured first, as writing the eventlog uses the events up, and written last. */
static int write_files_and_page(struct writer *writer, const struct snapshot *snapshot,
				struct writer_job *job, struct snapshot_files *files)
{
	struct phrase cause =
		job->cause == WRITER_TRIGGERED ? describe_offence(snapshot) : phrase("%s", "");
	const struct page_opts opts = {
		.source = files->events,
		.cause = *cause.text ? cause.text : NULL,
		.program = snapshot_text(snapshot, snapshot->program),
	};
	struct page *page = NULL;
	int page_err = replay_has_events(&job->events) ? replay_make_page(&job->events, opts, &page)
						       : -ENODATA;
	int err = write_files(writer, snapshot, &job->events, files);

	if (!err) {
		page_err =
			page_err ? page_err : snapshot_files_add_page(writer->folder, page, files);
		if (page_err && page_err != writer->last_page_err)
			writer->say("cannot write %s: %s", files->page,
				    page_err == -ENODATA
					    ? "the flight recorder has no events for it"
					    : strerrordesc_np(-page_err));
		writer->last_page_err = page_err;
	}
	page_destroy(page);
	return err;
}

/* The oldest of the mildest, but never the newest. NULL if there is none. */
static struct kept *next_to_go(const struct shelf *shelf, bool with_events)
{
	struct kept *all = BUFFER_ITEMS(&shelf->kept, struct kept), *found = NULL;

	for (size_t i = 0; i + 1 < BUFFER_COUNT(&shelf->kept, struct kept); i++) {
		if ((all[i].event_bytes || !with_events) &&
		    (!found || all[i].severity < found->severity))
			found = &all[i];
		if (found && !found->severity)
			break;
	}
	return found;
}

static void shelve(struct writer *writer, struct shelf *shelf, const struct snapshot *snapshot,
		   const struct snapshot_files *files, uint64_t most_event_bytes)
{
	const struct offender *offender = &snapshot->offender;
	struct kept new = {files->number, files->event_bytes,
			   offender->limit ? offender->value / offender->limit : 0};

	if (buffer_append(&shelf->kept, &new, sizeof(new)))
		shelf->event_bytes += new.event_bytes;
	for (;;) {
		bool too_many = BUFFER_COUNT(&shelf->kept, struct kept) > writer->keep;
		struct kept *old = too_many || shelf->event_bytes > most_event_bytes
					   ? next_to_go(shelf, !too_many)
					   : NULL;

		if (!old)
			return;
		snapshot_files_remove(writer->folder, snapshot, old->number, !too_many);
		shelf->event_bytes -= old->event_bytes;
		old->event_bytes = 0;
		if (too_many) {
			shelf->kept.size -= sizeof(*old);
			memmove(old, old + 1,
				shelf->kept.bytes + shelf->kept.size - (uint8_t *)old);
		}
	}
}

static void note_events_result(struct writer *writer, const struct snapshot_files *files)
{
	if (files->events_err && files->events_err != writer->last_events_err)
		writer->say("cannot write %s: %s; the picture and the totals are there",
			    files->events, strerrordesc_np(-files->events_err));
	writer->last_events_err = files->events_err;
}

static void say_offence(struct writer *writer, const struct snapshot *snapshot, const char *name)
{
	uint64_t skipped = snapshot->offender.skipped;
	struct phrase others = phrase(", %s skipped", describe_many(skipped, "other").text);

	writer->say("%s%s: %s", describe_offence(snapshot).text, skipped ? others.text : "",
		    name ? phrase("see %s/%s", writer->out, name).text : "no snapshot was written");
}

static void do_job(struct writer *writer, struct writer_job *job)
{
	struct snapshot_files files = {0};
	struct snapshot *replayed = NULL;
	bool triggered = job->cause == WRITER_TRIGGERED;
	int err = triggered && !job->snapshot->offender.from_history
			  ? replay_measure(&job->events, job->snapshot, &replayed)
			  : 0;
	const struct snapshot *snapshot = replayed ? replayed : job->snapshot;

	if (!err)
		err = writer->html ? write_files_and_page(writer, snapshot, job, &files)
				   : write_files(writer, snapshot, &job->events, &files);
	note_result(writer, err);
	if (triggered)
		say_offence(writer, snapshot, err ? NULL : files.svg);
	if (err) {
		writer->failed++;
	} else {
		note_events_result(writer, &files);
		writer->next_number = files.number + 1;
		if (job->cause != WRITER_ASKED)
			shelve(writer, triggered ? &writer->triggered : &writer->routine, snapshot,
			       &files, triggered ? TRIGGERED_EVENT_BYTES : ROUTINE_EVENT_BYTES);
	}
	free(replayed);
}

/* What was written there stays, whatever `keep` says. */
static void leave_folder(struct writer *writer)
{
	if (writer->folder >= 0)
		close(writer->folder);
	writer->folder = -EBADF;
	writer->last_err = 0;
	buffer_finish(&writer->routine.kept);
	buffer_finish(&writer->triggered.kept);
	writer->routine.event_bytes = writer->triggered.event_bytes = 0;
}

static void take_settings(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);

	bool moves = strcmp(writer->out, writer->next_out) != 0;

	memcpy(writer->out, writer->next_out, sizeof(writer->out));
	writer->keep = writer->next_keep;
	writer->html = writer->next_html;
	pthread_mutex_unlock(&writer->lock);
	if (moves)
		leave_folder(writer);
}

/* Waits for the first job. False once there will be no more. */
static bool await_job(struct writer *writer, struct writer_job *job)
{
	for (;;) {
		pthread_mutex_lock(&writer->lock);

		bool found = writer->count, closing = writer->closing;

		*job = writer->queue[writer->first];
		pthread_mutex_unlock(&writer->lock);
		if (found || closing)
			return found;
		bell_wait(&writer->bell, TIME_NEVER);
	}
}

static void write_jobs(void *context)
{
	struct writer *writer = context;
	struct writer_job job;

	utf8_locale_watch_forks();
	take_settings(writer);
	if (writer->check_out) {
		writer->folder = snapshot_folder_open(writer->out);
		check_folder(writer);
	}
	while (await_job(writer, &job)) {
		take_settings(writer);
		do_job(writer, &job);
		replay_finish(&job.events);
		pthread_mutex_lock(&writer->lock);
		writer->first = (writer->first + 1) % QUEUE_SLOTS;
		writer->count--;
		writer->bytes -= job.snapshot->size;
		pthread_mutex_unlock(&writer->lock);
		free(job.snapshot);
	}
	if (writer->failed > 1)
		writer->say("%" PRIu64 " snapshots could not be written", writer->failed);
	leave_folder(writer);
}

void writer_retune(struct writer *writer, const struct settings *settings)
{
	pthread_mutex_lock(&writer->lock);
	memcpy(writer->next_out, settings->out, sizeof(writer->next_out));
	writer->next_keep = settings->keep;
	writer->next_html = settings->html;
	pthread_mutex_unlock(&writer->lock);
}

int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out)
{
	struct writer *writer = malloc(sizeof(*writer));

	if (!writer)
		return -ENOMEM;
	*writer = (struct writer){
		.say = say,
		.check_out = check_out,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.folder = -EBADF,
	};
	writer_retune(writer, settings);

	int err = thread_start(&writer->thread, "evtap-write", write_jobs, writer);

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
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_mutex_unlock(&writer->lock);
	bell_ring(&writer->bell);
	thread_join(&writer->thread);
	free(writer);
}

bool writer_admit(struct writer *writer, enum writer_cause cause)
{
	bool routine = cause == WRITER_ROUTINE;

	pthread_mutex_lock(&writer->lock);

	bool has_room = writer->count < (routine ? ROUTINE_SLOTS : QUEUE_SLOTS) &&
			writer->bytes < (routine ? ROUTINE_BYTES : QUEUE_BYTES);

	pthread_mutex_unlock(&writer->lock);
	if (has_room)
		return true;
	writer->skipped++;
	if (clock_now_ns() >= writer->next_complaint_ns)
		say_skipped(writer);
	return false;
}

void writer_submit(struct writer *writer, struct writer_job *job)
{
	if (!writer_admit(writer, job->cause)) {
		free(job->snapshot);
		replay_finish(&job->events);
		return;
	}
	pthread_mutex_lock(&writer->lock);
	writer->queue[(writer->first + writer->count++) % QUEUE_SLOTS] = *job;
	writer->bytes += job->snapshot->size;
	pthread_mutex_unlock(&writer->lock);
	bell_ring(&writer->bell);
}
