#include "live/snapshot_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define SVG_SUFFIX ".timed.svg"
#define TEXT_SUFFIX ".totals.txt"
#define EVENTS_SUFFIX ".eventlog"
#define PAGE_SUFFIX ".html"

int snapshot_folder_open(const char *path)
{
	if (access(path, F_OK) && errno == ENOENT && mkdir(path, 0700) && errno != EEXIST)
		return -errno;
	if (file_is_planted_link(path))
		return -EACCES;

	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? -errno : folder;
}

void snapshot_make_stem(char stem[STEM_SIZE], const struct snapshot *snapshot)
{
	const char *program = snapshot_text(snapshot, snapshot->program);
	char harmless[129];

	program += strspn(program, ".-");
	text_fit(harmless, sizeof(harmless), *program ? program : "trace", SIZE_MAX);
	for (char *at = harmless; (at = strpbrk(at, "/\\"));)
		*at = '_';
	snprintf(stem, STEM_SIZE, "%s.", harmless);
}

void snapshot_name_files(struct snapshot_files *files, const char *stem, struct snapshot_id id)
{
	char base[STEM_SIZE + 32];

	files->number = id.number;
	snprintf(base, sizeof(base), "%s%u.%" PRIu64, stem, id.pid, id.number);
	snprintf(files->svg, sizeof(files->svg), "%s" SVG_SUFFIX, base);
	snprintf(files->text, sizeof(files->text), "%s" TEXT_SUFFIX, base);
	snprintf(files->events, sizeof(files->events), "%s" EVENTS_SUFFIX, base);
	snprintf(files->page, sizeof(files->page), "%s" PAGE_SUFFIX, base);
}

/* Reads "PID.K" as snapshot_name_files() writes it. Returns what follows, or NULL. */
static const char *parse_id(const char *text, struct snapshot_id *id)
{
	char *end, written[32];

	id->pid = strtoul(text, &end, 10);
	id->number = *end == '.' ? strtoull(end + 1, NULL, 10) : INT64_MAX;

	int length = snprintf(written, sizeof(written), "%u.%" PRIu64, id->pid, id->number);

	return id->number < INT64_MAX && !strncmp(text, written, length) ? text + length : NULL;
}

bool snapshot_parse_picture(const char *name, char stem[STEM_SIZE], struct snapshot_id *id)
{
	for (const char *dot = name; (dot = strchr(dot, '.')) && ++dot < name + STEM_SIZE;) {
		const char *suffix = parse_id(dot, id);

		if (suffix && !strcmp(suffix, SVG_SUFFIX)) {
			snprintf(stem, STEM_SIZE, "%.*s", (int)(dot - name), name);
			return true;
		}
	}
	return false;
}

void snapshot_folder_list(int folder, const char *stem, bool only_pictures, struct buffer *ids)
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

/* A folder that we may write but not list yields `least`, and the writer steps past the rest. */
struct snapshot_id snapshot_folder_next_id(int folder, const char *stem, struct snapshot_id least)
{
	struct buffer ids = {0};

	snapshot_folder_list(folder, stem, false, &ids);
	for (size_t i = 0; i < BUFFER_COUNT(&ids, struct snapshot_id); i++) {
		struct snapshot_id taken = BUFFER_ITEMS(&ids, struct snapshot_id)[i];

		if (taken.pid == least.pid)
			least.number = max_u64(least.number, taken.number + 1);
	}
	buffer_finish(&ids);
	return least;
}

size_t snapshot_make_label(char label[LABEL_SIZE], enum snapshot_cause cause, bool has_events,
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

/* Reads the end of a regular file that `owner` owns. */
static bool read_tail(int folder, uid_t owner, const char *name, char tail[LABEL_SIZE],
		      struct stat *status)
{
	if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status->st_mode) ||
	    status->st_uid != owner)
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

bool snapshot_series_examine(const struct snapshot_series *series, struct snapshot_id id,
			     struct snapshot_status *out)
{
	const int folder = series->folder;
	char tail[LABEL_SIZE], label[LABEL_SIZE];
	struct snapshot_files files;
	struct stat picture;

	snapshot_name_files(&files, series->stem, id);
	if (!read_tail(folder, series->owner, files.svg, tail, &picture))
		return false;
	for (int parts = 0; parts < 4; parts++) {
		bool has_events = parts & 1, has_page = parts & 2;
		size_t length = snapshot_make_label(label, series->cause, has_events, has_page);

		if (memcmp(tail + LABEL_SIZE - length, label, length) != 0)
			continue;
		*out = (struct snapshot_status){
			file_changed_ns(&picture),
			(has_events ? size_of_file(folder, files.events) : 0) +
				(has_page ? size_of_file(folder, files.page) : 0),
			has_events, has_page};
		return true;
	}
	return false;
}

void snapshot_series_remove(const struct snapshot_series *series, struct snapshot_id id,
			    bool only_events)
{
	const int folder = series->folder;
	struct snapshot_files files;
	struct snapshot_status status;

	snapshot_name_files(&files, series->stem, id);
	if (!snapshot_series_examine(series, id, &status))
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
