#include "live/snapshot_files.h"

#include <dirent.h>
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
#include "base/text.h"
#include "report/report.h"

#define SVG_SUFFIX ".timed.svg"
#define TEXT_SUFFIX ".totals.txt"
#define EVENTS_SUFFIX ".eventlog"
#define PAGE_SUFFIX ".html"
#define OWN_DESCRIPTORS "/proc/thread-self/fd"
#define STEM_SIZE 160
#define NAMING_TRIES 1000
#define LABEL_SIZE 96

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

int snapshot_folder_open(const char *path)
{
	if (access(path, F_OK) && errno == ENOENT && mkdir(path, 0700) && errno != EEXIST)
		return -errno;
	if (file_is_planted_link(path))
		return -EACCES;

	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? -errno : folder;
}

/* "PROG.". The name is untrusted: it must not make a path, an option or a hidden file. */
static void make_stem(char stem[STEM_SIZE], const struct snapshot *snapshot)
{
	const char *program = snapshot_text(snapshot, snapshot->program);
	char harmless[129];

	program += strspn(program, ".-");
	text_fit(harmless, sizeof(harmless), *program ? program : "trace", SIZE_MAX);
	for (char *at = harmless; (at = strpbrk(at, "/\\"));)
		*at = '_';
	snprintf(stem, STEM_SIZE, "%s.", harmless);
}

static void name_files(struct snapshot_files *files, const char *stem, struct snapshot_id id)
{
	char base[STEM_SIZE + 32];

	files->number = id.number;
	snprintf(base, sizeof(base), "%s%u.%" PRIu64, stem, id.pid, id.number);
	snprintf(files->svg, sizeof(files->svg), "%s" SVG_SUFFIX, base);
	snprintf(files->text, sizeof(files->text), "%s" TEXT_SUFFIX, base);
	snprintf(files->events, sizeof(files->events), "%s" EVENTS_SUFFIX, base);
	snprintf(files->page, sizeof(files->page), "%s" PAGE_SUFFIX, base);
}

/* Reads "PID.K" as name_files() writes it. Returns what follows, or NULL. */
static const char *parse_id(const char *text, struct snapshot_id *id)
{
	char *end, written[32];

	id->pid = strtoul(text, &end, 10);
	id->number = *end == '.' ? strtoull(end + 1, NULL, 10) : INT64_MAX;

	int length = snprintf(written, sizeof(written), "%u.%" PRIu64, id->pid, id->number);

	return id->number < INT64_MAX && !strncmp(text, written, length) ? text + length : NULL;
}

/* Appends the id of each of the program's pictures, or of each of its files of any kind. */
static void list_ids(int folder, const char *stem, bool only_pictures, struct buffer *ids)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	size_t stem_length = strlen(stem);

	if (!listing) {
		if (fd >= 0)
			close(fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct snapshot_id id;
		const char *suffix = strncmp(entry->d_name, stem, stem_length) == 0
					     ? parse_id(entry->d_name + stem_length, &id)
					     : NULL;

		if (suffix && (!strcmp(suffix, SVG_SUFFIX) ||
			       (!only_pictures &&
				(!strcmp(suffix, TEXT_SUFFIX) || !strcmp(suffix, EVENTS_SUFFIX) ||
				 !strcmp(suffix, PAGE_SUFFIX)))))
			buffer_append(ids, &id, sizeof(id));
	}
	closedir(listing);
}

/* A folder that we may write but not list yields `least`, and publish() steps past the rest. */
static struct snapshot_id first_free_id(int folder, const char *stem, struct snapshot_id least)
{
	struct buffer ids = {0};

	list_ids(folder, stem, false, &ids);
	for (size_t i = 0; i < BUFFER_COUNT(&ids, struct snapshot_id); i++) {
		struct snapshot_id taken = BUFFER_ITEMS(&ids, struct snapshot_id)[i];

		if (taken.pid == least.pid)
			least.number = max_u64(least.number, taken.number + 1);
	}
	buffer_finish(&ids);
	return least;
}

/*
 * The last line of a picture that evtap may delete. It lets a later run tell such a snapshot, and
 * which files belong to it, from those that the user asked for or put there. Returns its length.
 */
static size_t make_label(char label[LABEL_SIZE], enum snapshot_cause cause, bool has_events,
			 bool has_page)
{
	static const char *const names[SNAPSHOT_CAUSES] = {[CAUSE_ROUTINE] = "period or span",
							   [CAUSE_TRIGGER] = "trigger",
							   [CAUSE_EXIT] = "exit",
							   [CAUSE_CRASH] = "crash"};

	return snprintf(label, LABEL_SIZE, "<!-- evtap deletes this when it is old: %s%s%s -->\n",
			names[cause], has_events ? ", with eventlog" : "",
			has_page ? ", with page" : "");
}

/* A file with no name vanishes if we are killed. NFS has none, and it takes /proc to name one. */
static int open_draft(int folder, struct pending_file *draft)
{
	char hidden[sizeof(draft->name)];

	if (!access(OWN_DESCRIPTORS, F_OK))
		draft->fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
	if (draft->fd >= 0)
		return 0;
	snprintf(hidden, sizeof(hidden), ".evtap.%d.%" PRIx64 ".tmp", gettid(), clock_now_ns());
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
		name_files(out, stem, id);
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
	int err = write_draft(folder, &(struct content){report_text, snapshot}, &text);

	make_stem(stem, snapshot);
	err = err ? err : write_draft(folder, &(struct content){report_svg, snapshot}, &svg);
	out->events_err = opts->events && !err ? write_events(folder, opts->events, &log) : 0;
	if (out->events_err) {
		close_draft(folder, &log, true);
		log = (struct pending_file){.fd = -1};
	}
	out->event_bytes = log.size;
	if (!err && opts->cause != CAUSE_ASKED)
		err = fill_draft(&svg, label,
				 make_label(label, opts->cause, log.fd >= 0, opts->has_page), true);
	if (!err)
		err = publish(folder, stem, first_free_id(folder, stem, least), &text, &log, &svg,
			      out);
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

void snapshot_files_list(int folder, const struct snapshot *snapshot, struct buffer *ids)
{
	char stem[STEM_SIZE];

	make_stem(stem, snapshot);
	list_ids(folder, stem, true, ids);
}

/* Reads the end of a regular file of this user's. */
static bool read_tail(int folder, const char *name, char tail[LABEL_SIZE], struct stat *status)
{
	if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status->st_mode) ||
	    status->st_uid != geteuid())
		return false;

	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t size = pread(fd, tail, LABEL_SIZE, status->st_size - LABEL_SIZE);

	close(fd);
	return size == LABEL_SIZE;
}

static uint64_t size_of_file(int folder, const char *name)
{
	struct stat status;

	return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) ? 0 : status.st_size;
}

static bool examine(int folder, const struct snapshot_files *files, enum snapshot_cause cause,
		    struct snapshot_status *out)
{
	char tail[LABEL_SIZE], label[LABEL_SIZE];
	struct stat picture;

	if (!read_tail(folder, files->svg, tail, &picture))
		return false;
	for (int parts = 0; parts < 4; parts++) {
		bool has_events = parts & 1, has_page = parts & 2;
		size_t length = make_label(label, cause, has_events, has_page);

		if (memcmp(tail + LABEL_SIZE - length, label, length) != 0)
			continue;
		*out = (struct snapshot_status){
			picture.st_mtim.tv_sec * NS_PER_S + picture.st_mtim.tv_nsec,
			(has_events ? size_of_file(folder, files->events) : 0) +
				(has_page ? size_of_file(folder, files->page) : 0),
			has_events, has_page};
		return true;
	}
	return false;
}

bool snapshot_files_examine(int folder, const struct snapshot *snapshot, struct snapshot_id id,
			    enum snapshot_cause cause, struct snapshot_status *out)
{
	struct snapshot_files files;
	char stem[STEM_SIZE];

	make_stem(stem, snapshot);
	name_files(&files, stem, id);
	return examine(folder, &files, cause, out);
}

void snapshot_files_remove(int folder, const struct snapshot *snapshot, struct snapshot_id id,
			   enum snapshot_cause cause, bool only_events)
{
	struct snapshot_files files;
	struct snapshot_status status;
	char stem[STEM_SIZE];

	make_stem(stem, snapshot);
	name_files(&files, stem, id);
	if (!examine(folder, &files, cause, &status))
		return;
	if (!only_events) {
		unlinkat(folder, files.svg, 0);
		unlinkat(folder, files.text, 0);
	}
	if (status.has_events)
		unlinkat(folder, files.events, 0);
	if (status.has_page)
		unlinkat(folder, files.page, 0);
}
