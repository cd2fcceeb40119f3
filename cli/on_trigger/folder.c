#include "cli/on_trigger/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "cli/command.h"
#include "live/socket/namespaces.h"

#define FORGET_NS (60 * NS_PER_S)
#define PAGE_WAIT_NS (10 * NS_PER_S)

/* Of openat2(), which the oldest headers that we build with lack. */
#define OPENAT2_NUMBER 437
#define OPENAT2_IN_ROOT 0x10

void seen_pictures_age(struct seen_pictures *seen)
{
	if (clock_now_ns() < seen->aged_ns + FORGET_NS)
		return;
	map_finish(&seen->older);
	*seen = (struct seen_pictures){.older = seen->recent, .aged_ns = clock_now_ns()};
}

void seen_pictures_finish(struct seen_pictures *seen)
{
	map_finish(&seen->recent);
	map_finish(&seen->older);
}

static bool remember(struct seen_pictures *seen, uint64_t key)
{
	return map_put(&seen->recent, key, seen);
}

static bool was_seen(struct seen_pictures *seen, uint64_t key)
{
	if (map_get(&seen->older, key))
		remember(seen, key);
	return map_get(&seen->recent, key);
}

bool process_shares_our_root(pid_t pid)
{
	struct stat ours, theirs;

	/* If we may not look, our own view is the only one that we have. */
	if (stat("/", &ours) || stat(proc_path(pid, "root").text, &theirs))
		return true;
	return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino &&
	       !namespace_is_foreign(pid, "mnt");
}

/* In a container, links and ".." stay inside it. */
static int open_folder(const struct watched_folder *folder)
{
	const uint64_t how[] = {O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0, OPENAT2_IN_ROOT};

	if (folder->shares_our_root) {
		const int fd = open(folder->path, (int)how[0]);

		return fd < 0 ? -errno : fd;
	}

	const int root = open(proc_path(folder->pid, "root").text, O_PATH | O_CLOEXEC);

	if (root < 0)
		return -errno;

	const long fd = syscall(OPENAT2_NUMBER, root, folder->path, how, sizeof(how));
	const int err = -errno;

	close(root);
	return fd < 0 ? err : (int)fd;
}

/* The folder may have been made anew. A container's stays open after its processes have gone. */
static void reopen(struct watched_folder *folder)
{
	const int fd = open_folder(folder);

	if (fd >= 0) {
		if (folder->fd >= 0)
			close(folder->fd);
		folder->fd = fd;
	} else if (folder->fd < 0 && fd != -ENOENT && fd != folder->said_err) {
		complain("cannot look for snapshots in %s: %s", folder->path, strerror(-fd));
		folder->said_err = fd;
	}
}

/* A master that is root writes its workers' snapshots. Whatever we started may change its user. */
static bool may_own(const struct watched_folder *folder, uid_t owner)
{
	if (!folder->pid)
		return owner == geteuid() || !geteuid();
	return !owner || identity_has_uid(&folder->identity, owner);
}

/* Whether no other user can change what the path leads to, or what that folder holds. */
static bool is_ours_alone(const char *path)
{
	char part[PATH_MAX];

	snprintf(part, sizeof(part), "%s", path);
	for (bool is_last = true; *part; is_last = false) {
		struct stat status;

		if (lstat(part, &status) || !S_ISDIR(status.st_mode) ||
		    (status.st_uid && status.st_uid != geteuid()) ||
		    (status.st_mode & (S_IWGRP | S_IWOTH) &&
		     (is_last || !(status.st_mode & S_ISVTX))))
			return false;
		*(strrchr(part, '/') ?: part) = '\0';
	}
	return true;
}

/* If it ended while we looked, so may its parents have, and then they only seemed not to be ours.
 */
static bool is_strangers(pid_t pid)
{
	struct identity identity;

	return !identity_read(pid, &identity) && !identity_descends_from(&identity, getpid()) &&
	       !identity_read(pid, &identity);
}

static uint64_t picture_key(const struct stat *picture)
{
	return hash_mix(hash_mix(hash_mix(picture->st_dev) ^ picture->st_ino) ^
			file_changed_ns(picture));
}

static bool is_complete(const struct found_snapshot *found, const struct snapshot_status *status)
{
	struct snapshot_files files;

	snapshot_name_files(&files, found->series.stem, found->id);
	return !status->has_page || !faccessat(found->series.folder, files.page, F_OK, 0) ||
	       clock_read_ns(CLOCK_REALTIME) > status->unix_ns + PAGE_WAIT_NS;
}

/* Whether the entry is the picture of a new snapshot that is ready. */
static bool take_entry(const struct watched_folder *folder, const char *name, bool last,
		       struct seen_pictures *seen, struct found_snapshot *found)
{
	struct snapshot_status status;
	struct stat picture;

	if (!snapshot_parse_picture(name, found->series.stem, &found->id) ||
	    (folder->pid &&
	     (pid_t)found->id.pid != folder->identity.pids[folder->identity.depth]) ||
	    fstatat(folder->fd, name, &picture, AT_SYMLINK_NOFOLLOW) ||
	    file_changed_ns(&picture) < folder->since_unix_ns || !may_own(folder, picture.st_uid))
		return false;

	const uint64_t key = picture_key(&picture), strangers_key = ~key;

	if (was_seen(seen, key))
		return false;
	if (!folder->pid && (was_seen(seen, strangers_key) || is_strangers((pid_t)found->id.pid))) {
		remember(seen, strangers_key);
		return false;
	}
	found->series.owner = picture.st_uid;
	found->in_place = folder->shares_our_root && picture.st_uid == geteuid() &&
			  (!folder->pid || folder->identity.uids[1] == geteuid()) &&
			  is_ours_alone(folder->path);
	if (!snapshot_series_examine(&found->series, found->id, &status)) {
		remember(seen, key);
		return false;
	}
	return (last || is_complete(found, &status)) && remember(seen, key);
}

void watched_folder_scan(struct watched_folder *folder, bool last, struct seen_pictures *seen,
			 struct runner *runner)
{
	struct dirent **entries;

	if (!*folder->path)
		return;
	reopen(folder);

	struct found_snapshot found = {.series = {folder->fd, CAUSE_TRIGGER}};
	const int count =
		folder->fd < 0 ? -1 : scandirat(folder->fd, ".", &entries, NULL, versionsort);

	if (count < 0)
		return;
	memcpy(found.path, folder->path, sizeof(found.path));
	for (int i = 0; i < count; i++) {
		if (take_entry(folder, entries[i]->d_name, last, seen, &found))
			runner_add(runner, &found);
		free(entries[i]);
	}
	free(entries);
}
