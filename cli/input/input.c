#include "cli/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/huge_pages.h"
#include "base/scratch.h"
#include "cli/command.h"
#include "cli/compression/formats.h"
#include "cli/input/progress.h"
#include "collector/hp_reader.h"
#include "collector/log/file.h"
#include "collector/pj_reader.h"
#include "eventlog/run.h"
#include "live/settings.h"

#define SPOOL_PIECE (1 << 16)

int input_check_kind(struct input *input, unsigned kinds, const char *head, size_t size)
{
	struct sniffed sniffed = sniff(head, min_u64(size, SNIFF_BYTES));

	input->kind = sniffed.kind;
	if (sniffed.kind & kinds)
		return STATUS_DONE;
	return complain("cannot read %s as an eventlog%s: it %s %s%s%s", input->name,
			kinds & INPUT_TOTALS ? " or the output of 'evtap totals --json'" : "",
			size ? "seems to be" : "is", sniffed.what, sniffed.remedy ? "; " : "",
			sniffed.remedy ? sniffed.remedy : "");
}

/* Any JSON may be a Chrome trace, whose events need not come first. */
static int check_head(struct input *input, unsigned kinds, const char *head, size_t size)
{
	input->kind = sniff(head, min_u64(size, SNIFF_BYTES)).kind;
	return input->kind & (INPUT_CHROME | INPUT_TOTALS | INPUT_NINJA_LOG)
		       ? STATUS_DONE
		       : input_check_kind(input, kinds, head, size);
}

static int complain_of_reading(const struct input *input, int err)
{
	if (err == -EBADMSG)
		return complain("the header of %s is damaged, so none of its events can be read",
				input->name);
	if (err == -EPROTONOSUPPORT)
		return complain(
			"%s is a recording of version %d or later; upgrade evtap to read it",
			input->name, RECORDING_VERSION + 1);
	if (err == -E2BIG)
		return complain("%s has more than 4096 capabilities, which is evtap's limit",
				input->name);
	return complain("cannot read %s: %s", input->name, strerror(-err));
}

/* Copies a pipe to a temporary file, if it is compressed or of a kind that we accept. */
static int spool(struct input *input, unsigned kinds)
{
	struct progress progress = progress_begin(input->name);
	FILE *pipe = fdopen(input->fd, "r");
	char piece[SPOOL_PIECE];

	if (!pipe)
		return complain_of_reading(input, -errno);
	input->fd = scratch_open_large();

	size_t size = fread(piece, 1, SNIFF_BYTES, pipe);
	int status = ferror(pipe)                       ? complain_of_reading(input, -errno)
		     : compression_of_head(piece, size) ? STATUS_DONE
							: check_head(input, kinds, piece, size);
	int err = input->fd < 0 ? input->fd : 0;

	for (; !status && !err && size; size = fread(piece, 1, sizeof(piece), pipe)) {
		err = file_write_all(input->fd, piece, size);
		progress_show(&progress, input->size += size, 0);
	}
	progress_end(&progress);
	if (!status && err)
		status = complain(
			"cannot keep %s in a temporary file: %s; set TMPDIR to another folder",
			input->name, strerror(-err));
	else if (!status && ferror(pipe))
		status = complain_of_reading(input, -errno);
	fclose(pipe);
	return status;
}

static int import(struct input *input, unsigned kinds)
{
	char head[SNIFF_BYTES];
	int status = chrome_import(input);

	if (status || input->kind == INPUT_EVENTLOG)
		return status;

	ssize_t size = pread(input->fd, head, sizeof(head), 0);

	if (size < 0)
		return complain_of_reading(input, -errno);
	if (input->kind == INPUT_CHROME)
		return complain(
			"%s is not a Chrome trace: its \"traceEvents\" is not a list of events",
			input->name);
	return input_check_kind(input, kinds, head, size);
}

static int examine(struct input *input, unsigned kinds)
{
	char head[SNIFF_BYTES];
	struct stat status;

	if (fstat(input->fd, &status))
		return complain_of_reading(input, -errno);
	input->device = S_ISFIFO(status.st_mode) ? 0 : status.st_dev;
	input->inode = S_ISFIFO(status.st_mode) ? 0 : status.st_ino;
	input->mode = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ? status.st_mode : 0;
	input->group = status.st_gid;
	if (S_ISDIR(status.st_mode)) {
		input->kind = INPUT_FOLDER;
		return STATUS_DONE;
	}
	if (isatty(input->fd))
		return complain("%s is a terminal: pipe an eventlog in, or name its file",
				input->name);

	bool is_pipe = !S_ISREG(status.st_mode) || lseek(input->fd, 0, SEEK_CUR) > 0;

	if ((is_pipe && spool(input, kinds)) || unpack_file(input->name, &input->fd, &input->fault))
		return STATUS_FAILED;
	if (fstat(input->fd, &status))
		return complain_of_reading(input, -errno);
	input->size = status.st_size;
	if (!input->size && unpack_has_fault(&input->fault))
		return complain("no part of %s can be read", input->name);

	ssize_t size = pread(input->fd, head, sizeof(head), 0);

	return size < 0 ? complain_of_reading(input, -errno) : check_head(input, kinds, head, size);
}

int input_open(const char *path, unsigned kinds, struct input *input)
{
	bool is_stdin = !strcmp(path, "-");

	*input = (struct input){
		.name = is_stdin ? "stdin" : path,
		.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
	};
	if (input->fd < 0)
		return complain("cannot open %s: %s", input->name, strerror(errno));

	huge_pages_allow();

	int status = examine(input, kinds);

	if (!status && input->kind == INPUT_NINJA_LOG)
		status = ninja_import(input);
	if (!status && input->kind & (INPUT_CHROME | INPUT_TOTALS | INPUT_FOLDER))
		status = import(input, kinds);
	if (!status && input->kind == INPUT_TOTALS && unpack_has_fault(&input->fault))
		status = complain("%s is incomplete, and saved totals can only be read whole",
				  input->name);
	if (status)
		input_close(input);
	return status;
}

void input_close(struct input *input)
{
	if (input->name && input->fd >= 0)
		close(input->fd);
	input->fd = -1;
}

const char *input_own_name(const struct input *input, char real[PATH_MAX])
{
	const char *last = basename(input->name);

	if (last[strspn(last, ".")] || !realpath(input->name, real))
		snprintf(real, PATH_MAX, "%.*s", (int)compression_stem(input->name), input->name);
	return real;
}

mode_t input_mode_for_group(const struct input *input, gid_t group)
{
	mode_t for_all = input->mode & input->mode >> 3 & (S_IROTH | S_IWOTH);

	return group == input->group ? input->mode & DEFFILEMODE : for_all << 3 | for_all;
}

bool input_is_at(const struct input *input, const char *path)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == input->device &&
	       status.st_ino == input->inode;
}

/* Turns a piece of a text file into events. An empty piece ends the file. */
typedef int piece_reader(void *reader, const char *bytes, size_t size, struct buffer *events);

/* Returns a negative errno, or else what `take` last did. */
static int read_pieces(const struct input *input, piece_reader *read_piece, void *reader,
		       batch_taker *take, void *context)
{
	struct progress progress = progress_begin(input->name);
	struct buffer events = {0};
	char piece[SPOOL_PIECE];
	int result = 0;

	for (ssize_t at = 0, size = 1; !result && size; at += size) {
		size = pread(input->fd, piece, sizeof(piece), at);
		events.size = 0;
		result = size < 0 ? -errno : read_piece(reader, piece, size, &events);
		if (result || !events.size)
			continue;

		struct event_batch batch = {events.bytes, events.size};

		event_batch_for_each (event, &batch)
			batch.count++;
		result = take(context, &batch);
		progress_show(&progress, at, input->size);
	}
	progress_end(&progress);
	buffer_finish(&events);
	return result;
}

static int read_hp_piece(void *reader, const char *bytes, size_t size, struct buffer *events)
{
	return size ? hp_reader_feed(reader, bytes, size, events) : hp_reader_end(reader, events);
}

static int read_heap_profile(const struct input *input, batch_taker *take, void *context)
{
	struct hp_reader reader = {0};
	const int result = read_pieces(input, read_hp_piece, &reader, take, context);

	hp_reader_finish(&reader);
	return result < 0 ? complain_of_reading(input, result) : STATUS_DONE;
}

static int read_pj_piece(void *reader, const char *bytes, size_t size, struct buffer *events)
{
	return pj_reader_feed(reader, bytes, size, events);
}

static int read_time_profile(const struct input *input, batch_taker *take, void *context)
{
	struct pj_reader *reader = NULL;
	const int result = pj_reader_create(&reader)
				   ?: read_pieces(input, read_pj_piece, reader, take, context);
	int status = STATUS_DONE;

	if (result == -EBADMSG)
		status = complain("%s is not a valid -pj profile: %s", input->name,
				  pj_reader_fault(reader));
	else if (result < 0)
		status = complain_of_reading(input, result);
	pj_reader_destroy(reader);
	return status;
}

static int read_log(const struct input *input, struct log_file_opts opts, batch_taker *take,
		    void *context)
{
	if (input->kind == INPUT_HEAP_PROFILE)
		return read_heap_profile(input, take, context);
	if (input->kind == INPUT_TIME_PROFILE)
		return read_time_profile(input, take, context);

	struct progress progress = progress_begin(input->name);
	const struct event_batch *batch;
	struct log_file *log = NULL;
	int result = log_file_create(input->fd, &opts, &log);

	while (!result && (result = log_file_next(log, &batch)) > 0) {
		result = take(context, batch);
		progress_show(&progress, log_file_progress(log), input->size);
	}
	progress_end(&progress);
	log_file_destroy(log);
	return result < 0 ? complain_of_reading(input, result) : STATUS_DONE;
}

/* Follows the events of a file that did not decompress whole. */
struct faulty_reading {
	batch_taker *take;
	void *context;
	uint64_t last_ns;
	bool has_cut, has_stopped;
};

static int take_faulty(void *context, const struct event_batch *batch)
{
	struct faulty_reading *reading = context;

	event_batch_for_each (event, batch) {
		reading->last_ns = max_u64(reading->last_ns, event_end_ns(event));
		reading->has_cut |= event->type == EVENT_LOST && event_is_whole(event) &&
				    as_lost(event).cause == LOSS_CUT;
	}

	int result = reading->take(reading->context, batch);

	reading->has_stopped = result;
	return result;
}

static int give_fault(const struct input *input, const struct faulty_reading *reading,
		      bool with_offsets)
{
	const uint64_t damaged_bytes = input->fault.damaged_bytes;
	uint64_t offset = input->size;
	struct buffer events = {0};

	if (reading->has_stopped || (reading->has_cut && !damaged_bytes))
		return STATUS_DONE;
	event_add(&events, reading->last_ns, CAP_NONE,
		  PAYLOAD(lost, damaged_bytes ? LOSS_DAMAGE : LOSS_CUT, 0, 0, damaged_bytes));

	const struct event_batch batch = {events.bytes, events.size, 1,
					  with_offsets ? &offset : NULL};
	int result = events.failed ? -ENOMEM : reading->take(reading->context, &batch);

	buffer_finish(&events);
	return result < 0 ? complain_of_reading(input, result) : STATUS_DONE;
}

int input_read(const struct input *input, bool with_offsets, batch_taker *take, void *context)
{
	const struct log_file_opts opts = {.with_offsets = with_offsets};
	struct faulty_reading reading = {take, context};

	if (!unpack_has_fault(&input->fault))
		return read_log(input, opts, take, context);
	return read_log(input, opts, take_faulty, &reading)
		       ?: give_fault(input, &reading, with_offsets);
}

struct analysis {
	struct analyzer *analyzer;
	struct build_lens *lens; /* or NULL */
};

static int feed(void *context, const struct event_batch *batch)
{
	const struct analysis *analysis = context;
	struct event_batch seen = *batch;
	int err = analysis->lens ? build_lens_apply(analysis->lens, batch, &seen) : 0;

	return err ?: analyzer_feed(analysis->analyzer, &seen) ?: analyzer_needs_no_more(analysis->analyzer);
}

int input_read_slow(uint64_t *slow_ns)
{
	return settings_read_slow(slow_ns)
		       ? complain("EVTAP_SLOW should be a time from 1ms to 365d, such as 20ms")
		       : STATUS_DONE;
}

int input_analyze(const struct input *input, const struct analyzer_opts *opts,
		  struct analyzer **out)
{
	struct analyzer_opts own = *opts;

	*out = NULL;
	if (input_read_slow(&own.slow_ns))
		return STATUS_FAILED;

	int err = analyzer_create(&own, out);
	struct analysis analysis = {*out};

	if (!err && build_is_asked(&input->question))
		err = build_lens_create(&input->question, &analysis.lens);

	int status = err ? STATUS_DONE : input_read(input, false, feed, &analysis);

	build_lens_destroy(analysis.lens);
	if (!err && !status)
		err = analyzer_end(*out);
	return err ? complain_of_reading(input, err) : status;
}

/* One of the runtime's first events gives the wall clock time. */
static int survey_start(void *context, const struct event_batch *batch)
{
	struct input_survey *survey = context;

	survey->first_ns = ((const struct event *)(const void *)batch->bytes)->time_ns;
	event_batch_for_each (event, batch)
		event_read_wall_clock(event, &survey->unix_ns_at_zero);
	return 1;
}

static int survey_end(void *context, const struct event_batch *batch)
{
	struct input_survey *survey = context;

	event_batch_for_each (event, batch)
		survey->last_ns = max_u64(survey->last_ns, event_end_ns(event));
	return 0;
}

int input_survey(const struct input *input, struct input_survey *survey)
{
	*survey = (struct input_survey){.unix_ns_at_zero = FIGURE_NONE};

	int status = input_read(input, false, survey_start, survey);

	return status ? status
		      : read_log(input, (struct log_file_opts){.last_blocks_only = true},
				 survey_end, survey);
}

int input_judge(const char *name, const struct snapshot *snapshot)
{
	if (snapshot->flags & SNAPSHOT_DAMAGED) {
		snapshot_for_each (struct notice_row, notice, snapshot, SNAPSHOT_NOTICES)
			complain("%s: %s", name, snapshot_text(snapshot, notice->text));
		complain("%s is damaged: the result leaves out %" PRIu64
			 " bytes that could not be read",
			 name, snapshot->lost_bytes);
	}
	if (snapshot->flags & SNAPSHOT_CUT)
		complain("%s is cut short: the result covers only the part that could be read",
			 name);
	return snapshot->flags & (SNAPSHOT_CUT | SNAPSHOT_DAMAGED) ? STATUS_PARTIAL : STATUS_DONE;
}
