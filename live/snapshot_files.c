#include "live/snapshot_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/syscalls.h"
#include "report/report.h"

#define OWN_DESCRIPTORS "/proc/thread-self/fd"
#define NAMING_TRIES 1000

/* A file that is being written, and does not have its final name yet. */
struct pending_file {
	int fd;
	uint64_t size;
	char name[NAME_MAX + 1]; /* empty while it has none */
};

/* A report of a snapshot, or else a page. */
struct content {
	int (*report)(FILE *out, const struct snapshot *snapshot);
	const struct snapshot *snapshot;
	struct page *page;
};

/* A file with no name vanishes if we are killed. NFS has none, and it takes /proc to name one. */
static int open_draft(int folder, struct pending_file *draft)
{
	char hidden[sizeof(draft->name)];

	if (!access(OWN_DESCRIPTORS, F_OK))
		draft->fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
	if (draft->fd >= 0)
		return 0;
	snprintf(hidden, sizeof(hidden), ".evtap.%d.%" PRIx64 ".tmp", sys_gettid(), clock_now_ns());
	draft->fd = openat(folder, hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (draft->fd < 0)
		return -errno;
	memcpy(draft->name, hidden, sizeof(hidden));
	return 0;
}

static int fill_draft(struct pending_file *draft, const void *bytes, size_t size, bool last)
{
	struct rlimit limit;

	draft->size += size;
	/* Passing the limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && draft->size > limit.rlim_cur)
		return -EFBIG;

	int err = file_write_all(draft->fd, bytes, size);

	/* NFS reports a full disk only here. */
	return !err && last && *draft->name && fdatasync(draft->fd) ? -errno : err;
}

/*
 * A report is drawn in memory: a host's exit() or fflush(NULL) would flush a FILE of ours into
 * whatever the host has under the same descriptor number.
 */
static int write_draft(int folder, const struct content *content, struct pending_file *draft)
{
	char *bytes = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&bytes, &size);

	if (!memory)
		return -ENOMEM;

	int err = content->report ? content->report(memory, content->snapshot)
				  : page_write(content->page, memory);
	bool failed = ferror(memory);

	if (fclose(memory) || failed)
		err = -ENOMEM;
	err = err ? err : open_draft(folder, draft);
	err = err ? err : fill_draft(draft, bytes, size, true);
	free(bytes);
	return err;
}

static int write_events(int folder, const struct event_supply *events, struct pending_file *draft)
{
	struct buffer bytes = {0};
	int err = open_draft(folder, draft);

	for (int more = 1; more && !err; bytes.size = 0) {
		more = events->next(events->context, &bytes);
		err = more < 0 ? more : fill_draft(draft, bytes.bytes, bytes.size, !more);
	}
	buffer_finish(&bytes);
	return err;
}

/* Never replaces another file. */
static int rename_draft(int folder, struct pending_file *draft, const char *name)
{
	char path[sizeof(OWN_DESCRIPTORS) + 16];

	if (!*draft->name) {
		snprintf(path, sizeof(path), OWN_DESCRIPTORS "/%d", draft->fd);
		if (linkat(AT_FDCWD, path, folder, name, AT_SYMLINK_FOLLOW))
			return -errno;
	} else if (renameat2(folder, draft->name, folder, name, RENAME_NOREPLACE)) {
		/* NFS has no such rename. */
		if (errno != EINVAL || linkat(folder, draft->name, folder, name, 0))
			return -errno;
		unlinkat(folder, draft->name, 0);
	}
	memcpy(draft->name, name, strlen(name) + 1);
	return 0;
}

static void close_draft(int folder, struct pending_file *draft, bool discard)
{
	if (draft->fd >= 0)
		close(draft->fd);
	if (discard && *draft->name)
		unlinkat(folder, draft->name, 0);
}

/* The picture comes last, so whoever sees it finds the others too. */
static int publish(int folder, const char *stem, struct snapshot_id id, struct pending_file *text,
		   struct pending_file *events, struct pending_file *svg,
		   struct snapshot_files *out)
{
	int err = -EEXIST;

	for (int i = 0; i < NAMING_TRIES && err == -EEXIST; i++, id.number++) {
		snapshot_name_files(out, stem, id);
		err = rename_draft(folder, text, out->text);
		if (!err && events->fd >= 0)
			err = rename_draft(folder, events, out->events);
		err = err ? err : rename_draft(folder, svg, out->svg);
	}
	return err;
}

int snapshot_files_write(int folder, const struct snapshot *snapshot,
			 const struct snapshot_files_opts *opts, struct snapshot_files *out)
{
	struct pending_file text = {.fd = -1}, svg = {.fd = -1}, log = {.fd = -1};
	const struct snapshot_id least = {snapshot->pid, opts->least_number};
	char stem[STEM_SIZE], label[LABEL_SIZE];
	struct stat picture;
	int err = write_draft(folder, &(struct content){report_text, snapshot}, &text);

	snapshot_make_stem(stem, snapshot);
	err = err ? err : write_draft(folder, &(struct content){report_svg, snapshot}, &svg);
	out->events_err = opts->events && !err ? write_events(folder, opts->events, &log) : 0;
	if (out->events_err) {
		close_draft(folder, &log, true);
		log = (struct pending_file){.fd = -1};
	}
	out->event_bytes = log.size;
	if (!err && opts->cause != CAUSE_ASKED)
		err = fill_draft(
			&svg, label,
			snapshot_make_label(label, opts->cause, log.fd >= 0, opts->has_page), true);
	if (!err && fstat(svg.fd, &picture))
		err = -errno;
	if (!err) {
		out->owner = picture.st_uid;
		out->unix_ns = file_changed_ns(&picture);
		err = publish(folder, stem, snapshot_folder_next_id(folder, stem, least), &text,
			      &log, &svg, out);
	}
	close_draft(folder, &text, err);
	close_draft(folder, &log, err);
	close_draft(folder, &svg, err);
	return err;
}

int snapshot_files_add_page(int folder, struct page *page, struct snapshot_files *files)
{
	struct pending_file draft = {.fd = -1};
	int err = write_draft(folder, &(struct content){.page = page}, &draft);

	err = err ? err : rename_draft(folder, &draft, files->page);
	close_draft(folder, &draft, err);
	files->event_bytes += err ? 0 : draft.size;
	return err;
}
