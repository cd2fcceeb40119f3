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
#include "live/snapshot_files.h"

#define QUEUE_SLOTS 160
#define ROUTINE_SLOTS 128
#define ROUTINE_BYTES (4u << 20)
#define QUEUE_BYTES (32u << 20)
#define COMPLAINT_INTERVAL_NS (60 * NS_PER_S)

struct job {
	struct snapshot *snapshot;
	enum writer_cause cause;
};

struct writer {
	const struct settings *settings;
	say_function *say;
	bool check_out;
	struct thread thread;
	struct bell bell;

	pthread_mutex_t lock; /* guards this group, and is never held over a system call */
	struct job queue[QUEUE_SLOTS];
	size_t first, count, bytes; /* a job stays in the queue until it is written */
	bool closing;

	/* The submitter's. */
	uint64_t skipped, skipped_said, next_complaint_ns;

	/* The writing thread's. */
	int folder; /* or a negative errno */
	int last_err;
	uint64_t failed, next_number;
	struct buffer kept; /* the numbers of the routine snapshots, oldest first */
};

static void note_result(struct writer *writer, int err)
{
	if (err && err != writer->last_err)
		writer->say("cannot write snapshots in %s: %s; set EVTAP_OUT to another folder, or "
			    "use `evtap snapshot`",
			    writer->settings->out, strerrordesc_np(-err));
	writer->last_err = err;
}

static void check_folder(struct writer *writer)
{
	if (writer->folder < 0)
		note_result(writer, writer->folder);
	else if (faccessat(writer->folder, ".", W_OK | X_OK, 0))
		note_result(writer, -errno);
}

static int write_files(struct writer *writer, const struct snapshot *snapshot,
		       struct snapshot_files *files)
{
	if (writer->folder >= 0) {
		int err =
			snapshot_files_write(writer->folder, snapshot, writer->next_number, files);

		if (err != -ENOENT && err != -ESTALE)
			return err;
		close(writer->folder); /* it was removed, and may have been made again */
	}
	writer->folder = snapshot_folder_open(writer->settings->out);
	if (writer->folder < 0)
		return writer->folder;
	return snapshot_files_write(writer->folder, snapshot, writer->next_number, files);
}

static void do_job(struct writer *writer, struct job job)
{
	struct snapshot_files files = {0};
	int err = write_files(writer, job.snapshot, &files);

	note_result(writer, err);
	if (err) {
		writer->failed++;
		return;
	}
	writer->next_number = files.number + 1;
	if (job.cause != WRITER_ROUTINE)
		return;
	buffer_append(&writer->kept, &files.number, sizeof(files.number));
	if (BUFFER_COUNT(&writer->kept, uint64_t) > writer->settings->keep) {
		snapshot_files_remove(writer->folder, job.snapshot,
				      BUFFER_ITEMS(&writer->kept, uint64_t)[0]);
		buffer_drop_front(&writer->kept, sizeof(uint64_t));
	}
}

/* Waits for the first job. False once there will be no more. */
static bool await_job(struct writer *writer, struct job *job)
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
	struct job job;

	if (writer->check_out) {
		writer->folder = snapshot_folder_open(writer->settings->out);
		check_folder(writer);
	}
	while (await_job(writer, &job)) {
		do_job(writer, job);
		pthread_mutex_lock(&writer->lock);
		writer->first = (writer->first + 1) % QUEUE_SLOTS;
		writer->count--;
		writer->bytes -= job.snapshot->size;
		pthread_mutex_unlock(&writer->lock);
		free(job.snapshot);
	}
	if (writer->failed > 1)
		writer->say("%" PRIu64 " snapshots could not be written", writer->failed);
	if (writer->folder >= 0)
		close(writer->folder);
}

int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out)
{
	struct writer *writer = malloc(sizeof(*writer));

	if (!writer)
		return -ENOMEM;
	*writer = (struct writer){
		.settings = settings,
		.say = say,
		.check_out = check_out,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.folder = -EBADF,
	};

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
	buffer_finish(&writer->kept);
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

void writer_submit(struct writer *writer, struct snapshot *snapshot, enum writer_cause cause)
{
	if (!writer_admit(writer, cause)) {
		free(snapshot);
		return;
	}
	pthread_mutex_lock(&writer->lock);
	writer->queue[(writer->first + writer->count++) % QUEUE_SLOTS] =
		(struct job){snapshot, cause};
	writer->bytes += snapshot->size;
	pthread_mutex_unlock(&writer->lock);
	bell_ring(&writer->bell);
}
