#include "report/html/timeline/points.h"

#include "base/text.h"
#include "eventlog/attributes.h"

#define NOTES_MAX 3000
#define COUNTERS_MAX 64
#define READINGS_MAX 32768 /* of all counters together */

struct counter_reading {
	uint64_t time_ns;
	int64_t min, max, last;
};

struct counter_track {
	char name[NOTE_TEXT_MAX + 1];
	uint64_t gap_ns;
	struct buffer readings;
	unsigned places; /* of each reading, as in a struct decimal */
};

/* Some of these events tell of a break in the trace, though nothing was dropped. */
static enum note_kind read_loss(enum loss_cause cause, struct strview *text)
{
	static const char texts[][64] = {
		"events were lost",
		[LOSS_CUT] = "the log is cut short here",
		[LOSS_RESTART] = "the program started again",
		[LOSS_PAUSED] = "tracing was switched off",
		[LOSS_RESUMED] = "tracing was switched on",
	};
	const bool is_break = cause && cause < ARRAY_SIZE(texts) && *texts[cause];

	*text = strview_of(texts[is_break ? cause : 0]);
	return cause == LOSS_JOINED ? NOTE_KINDS : is_break ? NOTE_MARKER : NOTE_LOSS;
}

enum note_kind note_read(struct analyzer *analyzer, const struct event *event, struct strview *text)
{
	*text = event->type == EVENT_TEXT ? as_text(event).text : as_user_message(event).text;
	switch (event->type) {
	case EVENT_USER_MESSAGE:
	case EVENT_TEXT:
		return analyzer_is_span_message(analyzer, *text) || message_sets_value(*text)
			       ? NOTE_KINDS
			       : NOTE_MESSAGE;
	case EVENT_USER_MARKER:
		return marker_is_of_ghc_phase(*text) ? NOTE_KINDS : NOTE_MARKER;
	case EVENT_MARK:
		if (!event_is_whole(event))
			return NOTE_KINDS;
		*text = analyzer_site_name(analyzer, as_mark(event).site);
		return NOTE_MARKER;
	case EVENT_LOST:
		return event_is_whole(event) ? read_loss(as_lost(event).cause, text) : NOTE_KINDS;
	default:
		return NOTE_KINDS;
	}
}

static uint64_t wider(uint64_t gap_ns)
{
	return 2 * gap_ns + 1000;
}

static bool join_note(struct notes *notes, uint8_t family, uint64_t time_ns, uint64_t count)
{
	if (!notes->latest[family])
		return false;

	struct note *latest = BUFFER_ITEMS(&notes->all, struct note) + notes->latest[family] - 1;

	if (time_ns - latest->time_ns >= notes->gap_ns)
		return false;
	latest->count += count;
	return true;
}

static void thin_notes(struct notes *notes)
{
	struct note *all = BUFFER_ITEMS(&notes->all, struct note);
	size_t kept = 0;

	notes->gap_ns = wider(notes->gap_ns);
	memset(notes->latest, 0, sizeof(notes->latest));
	for (size_t i = 0; i < BUFFER_COUNT(&notes->all, struct note); i++) {
		if (join_note(notes, all[i].family, all[i].time_ns, all[i].count))
			continue;
		all[kept] = all[i];
		notes->latest[all[i].family] = ++kept;
	}
	notes->all.size = kept * sizeof(*all);
}

void notes_add(struct notes *notes, uint64_t time_ns, struct strview text)
{
	unsigned family = 0;

	for (size_t i = 0; i < min_u64(text.size, 16); i++) {
		if (text.bytes[i] > '9')
			family = 31 * family + text.bytes[i];
	}
	family %= NOTE_FAMILIES;
	if (join_note(notes, family, time_ns, 1))
		return;

	struct note *note = buffer_append(&notes->all, NULL, sizeof(*note));

	if (!note)
		return;
	*note = (struct note){time_ns, 1, family};
	memcpy(note->text, text.bytes, text_cut(text.bytes, text.size, NOTE_TEXT_MAX));
	notes->latest[family] = BUFFER_COUNT(&notes->all, struct note);
	while (BUFFER_COUNT(&notes->all, struct note) > NOTES_MAX)
		thin_notes(notes);
}

static struct counter_track *counter_of(struct counters *counters, struct strview name,
					unsigned places)
{
	const uint64_t hash = strview_hash(name, 0);
	const size_t count = BUFFER_COUNT(&counters->all, struct counter_track);
	const size_t at = (uintptr_t)map_get(&counters->by_name, hash);

	if (at)
		return BUFFER_ITEMS(&counters->all, struct counter_track) + at - 1;

	struct counter_track made = {.places = places};

	memcpy(made.name, name.bytes, text_cut(name.bytes, name.size, NOTE_TEXT_MAX));
	if (count == COUNTERS_MAX || !buffer_append(&counters->all, &made, sizeof(made)))
		return NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds an index */
	counters->failed |= !map_put(&counters->by_name, hash, (void *)(count + 1));
	return BUFFER_ITEMS(&counters->all, struct counter_track) + count;
}

/* Appends a reading to the first `count`, or merges it into the last. Returns the new count. */
static size_t put_reading(struct counter_track *counter, size_t count, struct counter_reading next)
{
	struct counter_reading *all = BUFFER_ITEMS(&counter->readings, struct counter_reading);

	if (!count || next.time_ns - all[count - 1].time_ns >= counter->gap_ns) {
		all[count] = next;
		return count + 1;
	}

	struct counter_reading *last = &all[count - 1];

	last->min = next.min < last->min ? next.min : last->min;
	last->max = next.max > last->max ? next.max : last->max;
	last->last = next.last;
	return count;
}

static void thin_readings(struct counters *counters, struct counter_track *counter)
{
	const size_t limit =
		READINGS_MAX / max_u64(BUFFER_COUNT(&counters->all, struct counter_track), 4);
	struct buffer *readings = &counter->readings;

	while (BUFFER_COUNT(readings, struct counter_reading) > limit) {
		size_t kept = 0;

		counter->gap_ns = wider(counter->gap_ns);
		buffer_for_each (struct counter_reading, reading, readings)
			kept = put_reading(counter, kept, *reading);
		readings->size = kept * sizeof(struct counter_reading);
	}
}

void counters_add(struct counters *counters, uint64_t now_ns, struct strview name,
		  struct decimal reading)
{
	struct counter_track *counter = counter_of(counters, name, reading.places);
	int64_t value = decimal_digits(reading, counter ? counter->places : 0);
	struct counter_reading next = {now_ns, value, value, value};

	if (!counter) {
		counters->left_out++;
	} else if (buffer_reserve(&counter->readings, sizeof(next))) {
		bool is_early = now_ns < counters->from_ns;
		size_t count =
			is_early ? 0 : BUFFER_COUNT(&counter->readings, struct counter_reading);

		counter->readings.size = put_reading(counter, count, next) * sizeof(next);
		thin_readings(counters, counter);
	} else {
		counters->failed = true;
	}
}

/* A reading is the time since the last, its value's size and sign, and how far it fell and rose. */
static void pack_readings(const struct counter_track *counter, struct buffer *packed)
{
	const struct counter_reading *all =
		BUFFER_ITEMS(&counter->readings, struct counter_reading);

	for (size_t i = 0; i < BUFFER_COUNT(&counter->readings, struct counter_reading); i++) {
		uint64_t last = all[i].last;

		PACKED_ADD(packed, all[i].time_ns - (i ? all[i - 1].time_ns : 0),
			   all[i].last < 0 ? -last : last, all[i].last < 0, last - all[i].min,
			   all[i].max - last);
	}
}

size_t counters_write(struct counters *counters, struct json *json)
{
	size_t size = 0;

	json_figure(json, "updatesLeftOut", counters->left_out);
	json_begin(json, "counters", "[");
	buffer_for_each (struct counter_track, counter, &counters->all) {
		struct buffer packed = {0};

		thin_readings(counters, counter);
		pack_readings(counter, &packed);
		json_begin(json, NULL, "{");
		json_string(json, "name", counter->name);
		json_figure(json, "gap", counter->gap_ns);
		json_figure(json, "places", counter->places);
		size += packed.size;
		counters->failed |= json_packed_finish(json, "readings", &packed) != 0;
		json_end(json, '}');
	}
	json_end(json, ']');
	counters->failed |= counters->all.failed;
	return size;
}

void counters_finish(struct counters *counters)
{
	buffer_for_each (struct counter_track, track, &counters->all)
		buffer_finish(&track->readings);
	buffer_finish(&counters->all);
	map_finish(&counters->by_name);
}
