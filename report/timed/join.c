#include "report/timed/join.h"

#include <errno.h>

#include "report/timed/row.h"

/* The row whose parts are coming out of the sorter. */
struct joiner {
	struct spool *rows;
	struct sort_key key;
	size_t parts;
	struct buffer record; /* the first part: most rows have no other */
	struct row row;
	struct buffer labels, fills;
};

static void join(struct joiner *joiner, struct strview record)
{
	struct row part, *row = &joiner->row;

	row_take(record, &part);
	row->series = part.series;
	row->id = part.id;
	if (!(row->flags & ROW_EXISTS))
		row->start_ns = part.start_ns;
	row->flags |= part.flags;
	row->total_ns += part.total_ns;
	if (!row->born_ns)
		row->born_ns = part.born_ns;
	row->finished_ns = max_u64(row->finished_ns, part.finished_ns);
	thread_labels_add(&joiner->labels, part.labels);
	buffer_append(&joiner->fills, part.fills.bytes, part.fills.size);
}

static struct strview contents(const struct buffer *buffer)
{
	return (struct strview){(const char *)buffer->bytes, buffer->size};
}

static void end_row(struct joiner *joiner)
{
	if (joiner->parts > 1) {
		joiner->row.labels = contents(&joiner->labels);
		joiner->row.fills = contents(&joiner->fills);
		joiner->record.size = 0;

		uint8_t *at = buffer_reserve(&joiner->record, row_max_bytes(&joiner->row));

		joiner->record.size = at ? row_put(at, &joiner->row) - at : 0;
		joiner->row = (struct row){0};
		joiner->labels.size = joiner->fills.size = 0;
	}
	if (joiner->record.size)
		spool_add(joiner->rows, (struct strview){0}, contents(&joiner->record));
	joiner->parts = joiner->record.size = 0;
}

static void take_part(void *context, struct sort_key key, struct strview record)
{
	struct joiner *joiner = context;

	if (sort_key_precedes(joiner->key, key))
		end_row(joiner);
	joiner->key = key;
	if (!joiner->parts++) {
		uint8_t *at = buffer_reserve(&joiner->record, record.size + STRVIEW_PADDING);

		if (at)
			joiner->record.size =
				(uint8_t *)mempcpy(at, record.bytes, record.size) - at;
		return;
	}
	if (joiner->parts == 2 && joiner->record.size)
		join(joiner, contents(&joiner->record));
	join(joiner, record);
}

int join_parts(struct sorter *parts, struct spool *rows)
{
	struct joiner joiner = {.rows = rows};
	int err = sorter_drain(parts, take_part, &joiner);

	end_row(&joiner);
	if (joiner.record.failed || joiner.labels.failed || joiner.fills.failed)
		err = -ENOMEM;
	buffer_finish(&joiner.record);
	buffer_finish(&joiner.labels);
	buffer_finish(&joiner.fills);
	return err ? err : joiner.rows->error;
}
