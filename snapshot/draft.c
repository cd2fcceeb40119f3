#include "snapshot/draft.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/huge_pages.h"

void draft_add_row(struct draft *draft, enum snapshot_table table, const void *row)
{
	buffer_append(&draft->tables[table], row, snapshot_row_size(table));
}

void draft_expect_spans(struct draft *draft, size_t count)
{
	struct buffer *spans = &draft->tables[SNAPSHOT_SPANS];
	/* draft_seal() adds the other tables to this one. Room that they leave is never touched. */
	const size_t size = count * sizeof(struct span_row) * 2;

	if (count && !spans->bytes && (spans->bytes = huge_pages_malloc(size)))
		spans->capacity = size;
}

void draft_add_to_range(struct draft *draft, enum snapshot_table table, struct row_range *range,
			const void *row)
{
	if (!range->count++)
		range->first = draft->tables[table].size / snapshot_row_size(table);
	draft_add_row(draft, table, row);
}

static struct text_ref add_text(struct draft *draft, struct strview text, const char *nul_symbol)
{
	struct buffer *all = &draft->tables[SNAPSHOT_TEXT];

	if (!text.size)
		return (struct text_ref){0};
	buffer_extend_to(all, 1);

	struct text_ref added = {all->size};

	while (text.size) {
		size_t before = text.size;
		struct strview piece = strview_take_string(&text);

		buffer_append(all, piece.bytes, piece.size);
		if (piece.size < before)
			buffer_append(all, nul_symbol, strlen(nul_symbol));
	}
	buffer_append(all, NULL, 1);
	return added;
}

struct text_ref draft_add_text(struct draft *draft, struct strview text)
{
	return add_text(draft, text, "\xe2\x90\x80");
}

struct text_ref draft_add_words(struct draft *draft, struct strview text)
{
	return add_text(draft, text, " ");
}

static struct bins_ref add_bins(struct draft *draft, struct histogram *histogram)
{
	struct buffer *all = &draft->tables[SNAPSHOT_BINS];
	size_t at = all->size;

	histogram_pack(histogram, all);
	return (struct bins_ref){at, all->size - at};
}

void draft_add_durations(struct draft *draft, struct span_row *span, struct histogram *durations)
{
	/* Those whose lengths are known are no fair sample of the rest. */
	uint64_t total = span->ambiguous ? 0 : histogram_total(durations);

	span->duration_bins = add_bins(draft, durations);
	span->p5_ns = histogram_percentile(durations, total, 50, span->max_ns);
	span->p50_ns = histogram_percentile(durations, total, 500, span->max_ns);
	span->p99_ns = histogram_percentile(durations, total, 990, span->max_ns);
	span->p999_ns = histogram_percentile(durations, total, 999, span->max_ns);
	span->max_ns = total ? span->max_ns : FIGURE_NONE;
}

void draft_add_pauses(struct draft *draft, struct histogram *pauses)
{
	struct gc_figures *gc = &draft->head.gc;
	struct span_row lengths = {.max_ns = gc->max_pause_ns};

	draft_add_durations(draft, &lengths, pauses);
	gc->pause_bins = lengths.duration_bins;
	gc->p50_pause_ns = lengths.p50_ns;
	gc->p99_pause_ns = lengths.p99_ns;
	gc->p999_pause_ns = lengths.p999_ns;
	gc->max_pause_ns = lengths.max_ns;
}

struct strip_ref draft_add_strip(struct draft *draft)
{
	struct buffer *strips = &draft->tables[SNAPSHOT_STRIPS];
	size_t size = draft->head.bucket_count * sizeof(float);

	if (!size || !buffer_append(strips, NULL, size))
		return (struct strip_ref){0};
	return (struct strip_ref){strips->size / size};
}

struct strip_ref draft_add_levels(struct draft *draft)
{
	struct strip_ref strip = draft_add_strip(draft);
	float *cells = draft_strip(draft, strip);

	for (size_t i = 0; cells && i < draft->head.bucket_count; i++)
		cells[i] = NAN;
	return strip;
}

float *draft_strip(struct draft *draft, struct strip_ref strip)
{
	if (!strip.number)
		return NULL;
	return BUFFER_ITEMS(&draft->tables[SNAPSHOT_STRIPS], float) +
	       (size_t)(strip.number - 1) * draft->head.bucket_count;
}

bool draft_is_sound(const struct draft *draft)
{
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++) {
		if (draft->tables[table].failed)
			return false;
	}
	return !draft->failed;
}

static void place_table(struct snapshot *snapshot, const struct snapshot *head,
			enum snapshot_table table, const void *rows, size_t size)
{
	char *at = (char *)snapshot + head->tables[table].at;

	if (size)
		memset((char *)memmove(at, rows, size) + size, 0, -size % 8);
}

void draft_finish(struct draft *draft)
{
	map_finish(&draft->functions);
	map_finish(&draft->known_frames);
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++)
		buffer_finish(&draft->tables[table]);
}

int draft_seal(struct draft *draft, struct snapshot **out)
{
	struct snapshot *head = &draft->head;

	buffer_extend_to(&draft->tables[SNAPSHOT_TEXT], 1);
	head->layout = SNAPSHOT_LAYOUT;
	head->size = sizeof(*head);
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++) {
		head->tables[table].at = head->size;
		head->tables[table].count = draft->tables[table].size / snapshot_row_size(table);
		head->size += (draft->tables[table].size + 7) & ~(size_t)7;
	}

	/* The span table may be most of the snapshot, so its allocation is reused. */
	struct buffer *spans = &draft->tables[SNAPSHOT_SPANS];
	struct snapshot *snapshot =
		draft_is_sound(draft) ? realloc(spans->bytes, head->size) : NULL;

	if (snapshot) {
		place_table(snapshot, head, SNAPSHOT_SPANS, snapshot, spans->size);
		*spans = (struct buffer){0};
	}
	for (enum snapshot_table table = 0; snapshot && table < SNAPSHOT_TABLES; table++)
		place_table(snapshot, head, table, draft->tables[table].bytes,
			    draft->tables[table].size);
	draft_finish(draft);
	if (!snapshot)
		return -ENOMEM;
	*snapshot = *head;
	*out = snapshot;
	return 0;
}

void draft_add_notice(struct draft *draft, struct strview text)
{
	const struct notice_row notice = {draft_add_text(draft, text), NOTICE_OF_ANY};

	draft_add_row(draft, SNAPSHOT_NOTICES, &notice);
}
