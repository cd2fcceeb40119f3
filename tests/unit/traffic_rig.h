/* Joins the host's parsers to the collector's tracker, with no rings or sockets between them. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "collector/requests/tracker.h"
#include "runtime/traffic/descriptors.h"

static struct {
	struct site_table sites;
	struct request_names names;
	struct request_tracker tracker;
	uint64_t now_ns;
	bool drops_notes;
	void (*check_note)(struct traffic_note note, const char *text, size_t size);
} rig;

/* The copy has just the promised padding, so that a sanitizer sees a read past it. */
static void rig_take(uint32_t tid, struct traffic_note note, const void *text, size_t size)
{
	uint8_t *bytes = calloc(1, sizeof(note) + size + STRVIEW_PADDING);

	memcpy(bytes, &note, sizeof(note));
	if (size)
		memcpy(bytes + sizeof(note), text, size);
	request_tracker_take(&rig.tracker, tid, rig.now_ns, bytes, sizeof(note) + size);
	free(bytes);
}

/* NOLINTNEXTLINE(misc-definitions-in-headers): it takes the place of the library's. */
void traffic_emit(struct traffic_note note, const void *text, size_t size)
{
	note.flags |= traffic_reveals ? NOTE_REVEALS : 0;
	if (rig.check_note)
		rig.check_note(note, text, size);
	if (!rig.drops_notes)
		rig_take(1, note, text, size);
}

static bool rig_may_grow(void)
{
	return true;
}

static void rig_init(void)
{
	if (!descriptors_have_started() && descriptors_start(rig_may_grow))
		abort();
	rig.now_ns = 1;
	rig.drops_notes = false;
	request_names_init(&rig.names, &rig.sites);
	rig.tracker = (struct request_tracker){.outbox.names = &rig.names};
	memset(&rig.sites, 0, offsetof(struct site_table, muted));
	sites_init(&rig.sites);
}

static void rig_close_all(void)
{
	for (unsigned fd = 0; fd < descriptors_limit(); fd++)
		descriptor_set((int)fd, DESCRIPTOR_UNSEEN);
}

static void rig_finish(void)
{
	rig_close_all();
	request_tracker_finish(&rig.tracker);
	request_names_finish(&rig.names);
}

/* One call, as the hooks tell of it. `bytes` is NULL for sendfile(). A size of 0 ends the stream.
 */
static void rig_transfer(int fd, bool is_written, bool is_decrypted, const void *bytes, size_t size)
{
	void *copy = bytes && size ? memcpy(malloc(size), bytes, size) : NULL;

	if (is_written && size)
		descriptor_will_write(fd, is_decrypted);
	descriptor_take(&(struct transfer){fd, is_written, is_decrypted,
					   &(struct iovec){copy, size}, 1, size});
	free(copy);
}
