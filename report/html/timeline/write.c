/* Packs the timeline for web/timeline/model.js, with as much detail as there is room for. */
#include <stdlib.h>

#include "base/text.h"
#include "collector/log/flushes.h"
#include "report/html/timeline/timeline.h"
#include "report/text/describe.h"
#include "report/text/event_line.h"

#define PAGE_BYTES (4200 << 10) /* before base64 */
#define LINE_KEPT 400
#define STATE_CODES (THREAD_UNKNOWN + 1)

/* Lists of numbers, in which a text is its index among `texts`. */
enum list {
	LIST_EVENTS,
	LIST_SEGMENTS,
	LIST_THREADS,
	LIST_LABELS,
	LIST_NOTES,
	LIST_KEPT,
	LIST_FLUSHES,
	LISTS,
};

static const char *const list_names[LISTS] = {"events", "segments", "threads", "labels",
					      "notes",  "kept",     "flushes"};

struct packer {
	struct timeline *timeline;
	struct analyzer *analyzer;
	struct buffer lists[LISTS];
	struct names texts;
	size_t text_bytes;
	uint64_t event_ns, segment_ns; /* the latest packed */
	char *line;
	bool failed;
};

static uint64_t text_index(struct packer *packer, struct strview text)
{
	size_t count = names_count(&packer->texts);
	const struct name *name = names_intern(
		&packer->texts,
		(struct strview){text.bytes, text_cut(text.bytes, text.size, LINE_KEPT)},
		(struct strview){0});

	packer->failed |= !name;
	if (!name)
		return 0;
	for (size_t i = 0; name->index == count && i < name->text.size; i++) {
		uint8_t byte = name->text.bytes[i];

		/* At most, as JSON. */
		packer->text_bytes += byte < ' ' || byte > '~' || strchr("\"&'<>\\", byte) ? 6 : 1;
	}
	packer->text_bytes += name->index == count ? 3 : 0;
	return name->index;
}

/* Each is a time delta, its capability plus 1, its text and kind, and a note's text. */
static void pack_events(struct packer *packer, const struct buffer *events)
{
	const struct event_batch batch = {events->bytes, events->size};
	const struct event_names names = {packer->analyzer};
	struct buffer *list = &packer->lists[LIST_EVENTS];

	event_batch_for_each (event, &batch) {
		char *end = event_line_text(packer->line, event, &names);
		struct strview note;
		enum note_kind kind = note_read(packer->analyzer, event, &note);

		if (event->size == PAYLOAD_KEPT)
			end = stpcpy(end, "...");

		struct strview line = {packer->line, end - packer->line};

		PACKED_ADD(list, event->time_ns - packer->event_ns, (uint16_t)(event->cap + 1),
			   text_index(packer, line) * (NOTE_KINDS + 1) + kind);
		if (kind != NOTE_KINDS)
			packed_add(list, text_index(packer, kind == NOTE_LOSS ? line : note));
		packer->event_ns = event->time_ns;
	}
}

/* A thread is its key, name, first and last times, busy time, whether it finished, and
 * its enum state_source. */
static void pack_thread(struct packer *packer, struct thread_track *thread)
{
	struct buffer *list = &packer->lists[LIST_THREADS];

	if (!thread || thread->is_on_page)
		return;
	thread->is_on_page = true;

	uint64_t first_ns = min_u64(thread->first_ns, thread->last_ns);

	PACKED_ADD(list, thread->track.key,
		   text_index(packer, (struct strview){thread->name, thread->name_size}), first_ns,
		   thread->last_ns - first_ns, thread->busy_ns, thread->has_finished,
		   thread->state_source);
}

/* A label is its index, its name and its spans' time. */
static void pack_label(struct packer *packer, size_t index)
{
	struct timeline *timeline = packer->timeline;
	struct label_track *label = tracks_get(timeline, &timeline->labels, index, sizeof(*label));
	struct buffer *list = &packer->lists[LIST_LABELS];

	if (!label || label->is_on_page)
		return;
	label->is_on_page = true;
	PACKED_ADD(list, index, text_index(packer, analyzer_label(packer->analyzer, index)->text),
		   label->track.score);
}

/*
 * A segment is a head, the time from the last one's end, its length and `what`; then, if it has
 * them, its flags, number and thread. The head has its kind and state, and in its lowest two bits
 * whether it has flags, and whether it ends before the last.
 */
static void pack_segments(struct packer *packer, const struct buffer *segments)
{
	struct buffer *list = &packer->lists[LIST_SEGMENTS];
	const struct map *threads = &packer->timeline->threads;

	buffer_for_each (const struct segment, segment, segments) {
		const uint64_t key = track_key(segment->thread, segment->thread_kind);
		const bool is_earlier = segment->to_ns < packer->segment_ns;

		packed_add(list, (segment->kind * STATE_CODES + segment->state) << 2 |
					 (segment->flags != 0) << 1 | is_earlier);
		packed_add(list, is_earlier ? packer->segment_ns - segment->to_ns
					    : segment->to_ns - packer->segment_ns);
		PACKED_ADD(list, segment_ns(segment), segment->what);
		packer->segment_ns = segment->to_ns;
		if (segment->flags)
			packed_add(list, segment->flags);
		if (segment->flags & SEGMENT_HAS_NUMBER)
			packed_add(list, segment->number);
		if (segment->kind == SEGMENT_CAP || segment->kind == SEGMENT_PAUSE)
			continue;
		packed_add(list, key);
		pack_thread(packer, map_get(threads, key));
		if (segment->kind == SEGMENT_SPAN)
			pack_label(packer, segment->what);
		if (segment->kind == SEGMENT_THREAD && segment->flags)
			pack_thread(packer, map_get(threads, track_key(segment->number,
								       segment->thread_kind)));
	}
}

static void pack_notes(struct packer *packer, enum note_kind kind)
{
	const struct buffer *notes = &packer->timeline->notes[kind].all;
	struct buffer *list = &packer->lists[LIST_NOTES];

	packer->failed |= notes->failed;
	buffer_for_each (const struct note, note, notes) {
		PACKED_ADD(list, kind, note->time_ns, note->count);
		packed_add(list,
			   text_index(packer, (struct strview){packer->line,
							       stpcpy(packer->line, note->text) -
								       packer->line}));
	}
}

static void pack_flushes(struct packer *packer)
{
	const struct page_opts *opts = packer->timeline->input.opts;

	buffer_for_each (const struct log_flush, flush, &opts->flushes) {
		if (flush->to_ns > opts->first_ns && flush->from_ns < opts->last_ns)
			PACKED_ADD(&packer->lists[LIST_FLUSHES], flush->cap, flush->from_ns,
				   flush->to_ns);
	}
}

static void pack_tracks(struct packer *packer)
{
	const struct timeline *timeline = packer->timeline;
	struct thread_track *thread;

	for (size_t at = 0; (thread = map_next(&timeline->threads, &at));) {
		thread->is_on_page = false;
		if (thread->track.row)
			pack_thread(packer, thread);
	}
	for (size_t i = 0; i < BUFFER_COUNT(&timeline->labels, void *); i++) {
		struct label_track *label =
			BUFFER_ITEMS(&timeline->labels, struct label_track *)[i];

		if (label)
			label->is_on_page = false;
		if (label && label->track.row)
			pack_label(packer, i);
	}
}

static void packer_clear(struct packer *packer)
{
	for (size_t i = 0; i < LISTS; i++) {
		packer->failed |= packer->lists[i].failed;
		buffer_finish(&packer->lists[i]);
	}
	names_finish(&packer->texts);
	packer->texts = (struct names){sizeof(struct name), UINT32_MAX, SIZE_MAX};
	packer->text_bytes = packer->event_ns = packer->segment_ns = 0;
}

/* Returns the bytes that it takes, counted as before base64. */
static size_t pack(struct packer *packer)
{
	const struct detail *detail = &packer->timeline->detail;
	size_t size = 0;

	packer_clear(packer);
	pack_tracks(packer);
	pack_flushes(packer);
	for (size_t i = 0; i < detail_count(detail); i++) {
		const struct detail_chunk *chunk = detail_at(detail, i);

		if (!i || chunk[-1].number + 1 != chunk->number)
			packed_add(&packer->lists[LIST_KEPT], chunk->from_ns);
		if (i + 1 == detail_count(detail) || chunk[1].number != chunk->number + 1)
			packed_add(&packer->lists[LIST_KEPT], chunk->to_ns);
		pack_events(packer, &chunk->events);
		pack_segments(packer, &chunk->segments);
	}
	for (size_t i = 0; i < ARRAY_SIZE(detail->longs); i++)
		pack_segments(packer, &detail->longs[i].segments);
	for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
		pack_notes(packer, kind);
	for (size_t i = 0; i < LISTS; i++)
		size += packer->lists[i].size;
	return size + packer->text_bytes * 3 / 4;
}

static void pack_within(struct packer *packer, size_t room)
{
	struct timeline *timeline = packer->timeline;

	for (size_t limit = DETAIL_BYTES;;) {
		size_t held = tracks_trim(timeline, limit, 0);
		size_t size = pack(packer);

		if (size <= room || !held || !timeline->has_grids)
			return;
		limit = held * room / size * 7 / 8;
	}
}

static void write_legend(const struct timeline *timeline, const struct analyzer *analyzer,
			 struct json *json)
{
	json_begin(json, "capabilities", "[");
	for (size_t cap = 0; cap < analyzer_cap_limit(analyzer); cap++) {
		if (analyzer_cap(analyzer, cap).exists)
			json_figure(json, NULL, cap);
	}
	json_end(json, ']');
	json_bool(json, "hasScheduler", analyzer_run(analyzer).flags & SNAPSHOT_HAS_SCHEDULER);
	json_bool(json, "hasGc", analyzer_run(analyzer).flags & SNAPSHOT_HAS_GC);
	json_bool(json, "isWhole", detail_count(&timeline->detail) == timeline->detail.open.number);
	json_begin(json, "reasons", "[");
	for (enum wait_reason reason = 0; reason < WAIT_REASON_CALL || system_call_name(reason);
	     reason++)
		json_string(json, NULL,
			    reason < WAIT_REASONS || reason >= WAIT_REASON_CALL
				    ? describe_reason(reason)
				    : "");
	json_end(json, ']');
	json_begin(json, "shortest", "[");
	for (size_t i = 0; i < ARRAY_SIZE(timeline->detail.longs); i++)
		json_figure(json, NULL, timeline->detail.longs[i].least_ns);
	json_end(json, ']');
}

static void write_packed(const struct packer *packer, struct json *json)
{
	for (size_t i = 0; i < LISTS; i++)
		json_packed(json, list_names[i], &packer->lists[i]);
	json_begin(json, "texts", "[");
	for (size_t i = 0; i < names_count(&packer->texts); i++) {
		struct strview text = names_at(&packer->texts, i)->text;

		*(char *)mempcpy(packer->line, text.size ? text.bytes : "", text.size) = 0;
		json_string(json, NULL, packer->line);
	}
	json_end(json, ']');
}

int timeline_write(void *state, struct json *json)
{
	static const char *const grid_names[GRIDS] = {"pauseGrid", "capGrid", "threadGrid",
						      "labelGrid"};
	struct timeline *timeline = state;
	struct analyzer *analyzer = timeline->input.analyzer;
	struct packer packer = {timeline, analyzer, .line = malloc(EVENT_LINE_MAX)};

	if (!packer.line)
		return -ENOMEM;
	timeline_end(timeline, analyzer_now_ns(analyzer));

	size_t room = PAGE_BYTES - counters_write(&timeline->counters, json);

	for (size_t i = 0; i < GRIDS; i++) {
		room -= bucket_grid_write(&timeline->grids[i], json, grid_names[i]);
		packer.failed |= timeline->grids[i].failed;
	}
	pack_within(&packer, room);
	write_legend(timeline, analyzer, json);
	write_packed(&packer, json);
	packer_clear(&packer);
	free(packer.line);
	packer.failed |= timeline->failed || timeline->detail.failed || timeline->counters.failed;
	return packer.failed ? -ENOMEM : 0;
}
