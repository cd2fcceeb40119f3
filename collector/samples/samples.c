#include "collector/samples/samples.h"

#include <errno.h>

#include "runtime/rings.h"
#include "runtime/stacks/notes.h"

_Static_assert(NOTE_LEAF_ONLY == SAMPLE_LEAF_ONLY && NOTE_OF_RUNTIME == SAMPLE_OF_RUNTIME,
	       "a note's flags are the event's");

/* The note's words are addresses. Where the runtime's own time goes is not told. */
static int add_sample(struct stack_samples *samples, struct stream *stream,
		      struct sample_entry entry, const struct sample_note *note, size_t count)
{
	uint8_t ids[4 * ARRAY_SIZE(note->words)], *end = ids;

	if (!samples->frames &&
	    !(samples->frames = frame_table_create(samples->library, samples->pid)))
		return -ENOMEM;
	if (note->flags & NOTE_OF_RUNTIME && !note->haskell_thread)
		count = 0;
	for (size_t i = 0; i < count; i++)
		end = store_be32(end, note->words[i]
					      ? frame_table_id(samples->frames, note->words[i], i)
					      : FUNCTION_ID_GAP);
	return stream_add(stream, entry.time_ns,
			  PAYLOAD(stack_sample, entry.tid, note->haskell_thread, note->cpu_ns,
				  note->flags, {(const char *)ids, end - ids}));
}

int stack_samples_take(struct stack_samples *samples, struct stream *stream,
		       struct sample_entry entry)
{
	const size_t head_size = offsetof(struct sample_note, words);
	struct sample_note note;

	if (entry.type != ENTRY_TYPE_SAMPLE || entry.bytes.size < head_size ||
	    entry.bytes.size > sizeof(note))
		return 0;
	memcpy(&note, entry.bytes.bytes, entry.bytes.size);

	size_t count = (entry.bytes.size - head_size) / sizeof(*note.words);

	if (note.stack_bytes && count == SAMPLE_REGISTERS) {
		note.words[0] = note.words[SAMPLE_REGISTERS - 1];
		note.flags |= NOTE_LEAF_ONLY;
		count = 1;
	}
	return add_sample(samples, stream, entry, &note, count);
}

int stack_samples_define(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
			 bool waits)
{
	return samples->frames ? frame_table_define(samples->frames, stream, time_ns, waits) : 0;
}

void stack_samples_on_drop(struct stack_samples *samples UNUSED, uint32_t tid UNUSED)
{
}

void stack_samples_on_exec(struct stack_samples *samples)
{
	if (samples->frames)
		frame_table_forget_addresses(samples->frames);
}

void stack_samples_finish(struct stack_samples *samples)
{
	frame_table_destroy(samples->frames);
}
