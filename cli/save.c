#include "cli/save.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "live/socket/client.h"

int save_fetch_events(struct target *target, struct buffer *events)
{
	uint64_t deadline_ns = clock_now_ns() + TARGET_TIMEOUT_MS * NS_PER_MS;
	int more = target->client != NULL;

	while (more > 0 || (more == -ETIMEDOUT && clock_now_ns() < deadline_ns)) {
		struct buffer bytes = {0};

		more = client_events(target->client, (struct request){REQUEST_FLIGHT}, &bytes);
		if (bytes.size) {
			buffer_append(events, bytes.bytes, bytes.size);
			deadline_ns = clock_now_ns() + TARGET_TIMEOUT_MS * NS_PER_MS;
		}
		buffer_finish(&bytes);
	}
	more = events->failed ? -ENOMEM : more;
	if (more)
		buffer_finish(events);
	return more == -ENOTSUP || more == -ESRCH ? 0 : more;
}

static int give_events(void *events, struct buffer *bytes)
{
	*bytes = *(struct buffer *)events;
	*(struct buffer *)events = (struct buffer){0};
	return 0;
}

int save_snapshot(const char *folder, const struct snapshot *snapshot, struct buffer *events,
		  struct snapshot_paths *out)
{
	struct snapshot_files files;

	int fd = snapshot_folder_open(folder ? folder : ".");
	if (fd < 0)
		return fd;

	const struct event_supply supply = {events, give_events};
	const struct snapshot_files_opts opts = {CAUSE_ASKED, events->size ? &supply : NULL};
	int err = snapshot_files_write(fd, snapshot, &opts, &files);

	close(fd);
	if (err)
		return err;

	const char *prefix = folder ? folder : "";
	const char *slash = *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "";

	snprintf(out->svg, sizeof(out->svg), "%s%s%s", prefix, slash, files.svg);
	snprintf(out->text, sizeof(out->text), "%s%s%s", prefix, slash, files.text);
	snprintf(out->page, sizeof(out->page), "%s%s%s", prefix, slash, files.page);
	out->files = files;
	*out->events = 0;
	if (files.event_bytes)
		snprintf(out->events, sizeof(out->events), "%s%s%s", prefix, slash, files.events);
	return 0;
}

int save_page(const char *folder, struct page *page, struct snapshot_paths *paths)
{
	int fd = snapshot_folder_open(folder ? folder : ".");
	if (fd < 0)
		return fd;

	int err = snapshot_files_add_page(fd, page, &paths->files);
	close(fd);
	return err;
}
