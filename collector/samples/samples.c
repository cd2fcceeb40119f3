#include "collector/samples/samples.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/proc.h"
#include "runtime/rings.h"

/* Only a thread that is in its signal handler, or was killed there, has one. */
#define UNFINISHED_MAX 256

_Static_assert(NOTE_LEAF_ONLY == SAMPLE_LEAF_ONLY && NOTE_OF_RUNTIME == SAMPLE_OF_RUNTIME,
	       "a note's flags are the event's");

struct unfinished_sample {
	uint64_t cpu_ns;
	struct native_frame frame;
	size_t size, received;
	char stack[];
};

/* Once a process has given up root, only root may open its maps, and we give that up with it. */
static int open_maps_early(const struct code_library *library, pid_t pid)
{
	return library->may_load_libraries && !geteuid()
		       ? open(proc_path(pid, "maps").text, O_RDONLY | O_CLOEXEC)
		       : -1;
}

void stack_samples_init(struct stack_samples *samples, struct code_library *library,
			struct unwind_tables *tables, pid_t pid)
{
	*samples = (struct stack_samples){
		library, .unwinder = {tables, {pid, open_maps_early(library, pid)}}};
}

/* Where the runtime's own time goes is not told. */
int stack_samples_add(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
		      struct stack_sample_fields sample, const struct unwound_stack *stack)
{
	const size_t count =
		sample.flags & SAMPLE_OF_RUNTIME && !sample.haskell_thread ? 0 : stack->count;
	uint8_t ids[4 * ARRAY_SIZE(stack->addresses)], *end = ids;

	if (!samples->frames &&
	    !(samples->frames = frame_table_create(samples->library, samples->unwinder.maps.pid,
						   samples->unwinder.maps.early_fd)))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		end = store_be32(end, stack->addresses[i] ? frame_table_id(samples->frames,
									   stack->addresses[i], i)
							  : FUNCTION_ID_GAP);
	sample.frames = (struct strview){(const char *)ids, end - ids};
	return stream_add(stream, time_ns, payload_of_stack_sample(sample));
}

static void forget_unfinished(struct stack_samples *samples)
{
	size_t cursor = 0;

	for (void *sample; (sample = map_next(&samples->unfinished, &cursor));)
		free(sample);
	map_finish(&samples->unfinished);
}

/* A stack with a piece missing would be read wrongly. The loss has been told. */
void stack_samples_on_drop(struct stack_samples *samples, uint32_t tid)
{
	void *sample = map_get(&samples->unfinished, tid);

	if (sample)
		map_remove(&samples->unfinished, tid);
	free(sample);
}

static int take_piece(struct stack_samples *samples, struct stream *stream,
		      struct sample_entry entry)
{
	struct unfinished_sample *sample = map_get(&samples->unfinished, entry.tid);
	struct unwound_stack stack;

	if (!sample || entry.bytes.size > sample->size - sample->received) {
		stack_samples_on_drop(samples, entry.tid);
		return 0;
	}
	memcpy(sample->stack + sample->received, entry.bytes.bytes, entry.bytes.size);
	sample->received += entry.bytes.size;
	if (sample->received < sample->size)
		return 0;
	if (!unwinder_walk(&samples->unwinder, &sample->frame,
			   (struct strview){sample->stack, sample->size}, &stack))
		stack.addresses[stack.count++] = 0;

	const struct stack_sample_fields fields = {entry.tid, .cpu_ns = sample->cpu_ns};

	stack_samples_on_drop(samples, entry.tid);
	return stack_samples_add(samples, stream, entry.time_ns, fields, &stack);
}

static int await_stack(struct stack_samples *samples, uint32_t tid, const struct sample_note *note)
{
	struct unfinished_sample *sample = malloc(sizeof(*sample) + note->stack_bytes);

	if (samples->unfinished.count == UNFINISHED_MAX)
		forget_unfinished(samples);
	if (!sample || !map_put(&samples->unfinished, tid, sample)) {
		free(sample);
		return -ENOMEM;
	}
	*sample = (struct unfinished_sample){note->cpu_ns, .size = note->stack_bytes};
	for (size_t i = 0; i < SAMPLE_REGISTERS; i++)
		sample->frame.registers[i] = note->words[i];
	return 0;
}

static int start_unwinding(struct stack_samples *samples, struct stream *stream, uint64_t time_ns)
{
	static const char notice[] = "samples of C and C++ have no callers: that needs libdw, from "
				     "elfutils, both to build evtap and to run it";
	struct error error;

	samples->unwinding = samples->library->may_load_libraries && !cfi_load_library(&error)
				     ? UNWINDING_ON
				     : UNWINDING_OFF;
	return samples->unwinding == UNWINDING_ON
		       ? 0
		       : stream_add(stream, time_ns, PAYLOAD(notice, strview_of(notice)));
}

static int take_note(struct stack_samples *samples, struct stream *stream,
		     struct sample_entry entry)
{
	const size_t head_size = offsetof(struct sample_note, words);
	struct unwound_stack stack;
	struct sample_note note;

	stack_samples_on_drop(samples, entry.tid);
	if (entry.bytes.size < head_size || entry.bytes.size > sizeof(note))
		return 0;
	memcpy(&note, entry.bytes.bytes, entry.bytes.size);
	stack.count = (entry.bytes.size - head_size) / sizeof(*note.words);
	memcpy(stack.addresses, note.words, stack.count * sizeof(*note.words));
	if (note.stack_bytes) {
		if (stack.count != SAMPLE_REGISTERS || note.stack_bytes > SAMPLE_STACK_BYTES_MAX)
			return 0;

		const int err =
			samples->unwinding ? 0 : start_unwinding(samples, stream, entry.time_ns);

		if (err || samples->unwinding == UNWINDING_ON)
			return err ?: await_stack(samples, entry.tid, &note);
		stack.addresses[0] = note.words[DWARF_RIP];
		stack.count = 1;
		note.flags |= NOTE_LEAF_ONLY;
	}
	return stack_samples_add(samples, stream, entry.time_ns,
				 (struct stack_sample_fields){entry.tid, note.haskell_thread,
							      note.cpu_ns, note.flags},
				 &stack);
}

int stack_samples_take(struct stack_samples *samples, struct stream *stream,
		       struct sample_entry entry)
{
	return entry.type == ENTRY_TYPE_SAMPLE ? take_note(samples, stream, entry)
					       : take_piece(samples, stream, entry);
}

int stack_samples_define(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
			 bool waits)
{
	return samples->frames ? frame_table_define(samples->frames, stream, time_ns, waits) : 0;
}

void stack_samples_on_exec(struct stack_samples *samples)
{
	forget_unfinished(samples);
	code_maps_forget(&samples->unwinder.maps);
	if (samples->frames)
		frame_table_forget_addresses(samples->frames);
}

void stack_samples_finish(struct stack_samples *samples)
{
	forget_unfinished(samples);
	if (samples->unwinder.maps.early_fd > 0)
		close(samples->unwinder.maps.early_fd);
	unwinder_finish(&samples->unwinder);
	frame_table_destroy(samples->frames);
}
