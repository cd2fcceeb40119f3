#include "cli/export/span_fields.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/protobuf.h"
#include "base/text.h"
#include "cli/export/conventions.h"
#include "cli/export/otlp.h"
#include "snapshot/draft_stacks.h"

#define TOP_FUNCTIONS 5

/* Running is always said, and the other parts only if they took time. */
static void put_split(const struct key_values *list, const struct ended_span *span)
{
	static const char *const keys[WAITS] = {
		[WAIT_RUNNABLE] = "evtap.runnable_ns",
		[WAIT_GC] = "evtap.gc_ns",
		[WAIT_BLOCKED] = "evtap.blocked_ns",
		[WAIT_FOREIGN] = "evtap.foreign_ns",
	};
	const struct span_view *view = span->view;
	uint64_t run_ns = span->end_ns - view->start_ns;

	if (span->how != SPAN_END_STOPPED || !view->has_waits || view->unknown_ns >= run_ns ||
	    (!view->thread.native && view->thread.state == THREAD_UNKNOWN))
		return;
	run_ns -= view->unknown_ns;
	for (size_t i = 0; i < WAITS; i++) {
		run_ns -= min_u64(run_ns, view->waits_ns[i]);
		if (view->waits_ns[i])
			key_values_put_int(list, keys[i], view->waits_ns[i]);
	}
	key_values_put_int(list, "evtap.run_ns", run_ns);
	if (view->unknown_ns)
		key_values_put_int(list, "evtap.unknown_ns", view->unknown_ns);
}

struct leaf_function {
	uint64_t samples;
	char name[FUNCTION_ROOM];
};

static int compare_leaves(const void *a, const void *b)
{
	const struct leaf_function *x = a, *y = b;

	return x->samples != y->samples ? (x->samples < y->samples ? 1 : -1)
					: strcmp(x->name, y->name);
}

/* Several frames may have one name. */
static void add_leaf(struct buffer *leaves, const struct analyzer *analyzer,
		     const struct sampled_stack *stack)
{
	struct leaf_function leaf = {stack->samples};
	char room[FUNCTION_ROOM];

	if (!stack->depth || frame_is_span(stack->frames[stack->depth - 1]))
		return;

	const struct strview name =
		analyzer_describe_frame(analyzer, stack->frames[stack->depth - 1], room).name;

	if (name.size)
		memcpy(leaf.name, name.bytes, text_cut(name.bytes, name.size, FUNCTION_ROOM - 1));
	buffer_for_each (struct leaf_function, known, leaves) {
		if (!strcmp(known->name, leaf.name)) {
			known->samples += leaf.samples;
			return;
		}
	}
	buffer_append(leaves, &leaf, sizeof(leaf));
}

static void put_functions(const struct key_values *list, const struct analyzer *analyzer,
			  const struct stack_tally *stacks)
{
	struct strview names[TOP_FUNCTIONS];
	uint64_t samples[TOP_FUNCTIONS], all = 0;
	struct buffer leaves = {0};
	size_t count = 0, cursor = 0;

	for (const struct sampled_stack *stack; (stack = map_next(&stacks->stacks, &cursor));) {
		all += stack->samples;
		add_leaf(&leaves, analyzer, stack);
	}
	buffer_sort(&leaves, sizeof(struct leaf_function), compare_leaves);
	buffer_for_each (struct leaf_function, leaf, &leaves) {
		if (count == TOP_FUNCTIONS)
			break;
		names[count] = strview_of(leaf->name);
		samples[count++] = leaf->samples;
	}
	key_values_put_int(list, "evtap.samples", all);
	key_values_put_array(list, "evtap.functions", names, NULL, count);
	key_values_put_array(list, "evtap.function_samples", NULL, samples, count);
	list->out->failed |= leaves.failed || stacks->failed;
	buffer_finish(&leaves);
}

static void put_own_span(const struct key_values *list, const struct analyzer *analyzer,
			 const struct span_view *view)
{
	const struct site_view *site = analyzer_label_site(analyzer, view->label);

	protobuf_put_text(list->out, OTLP_SPAN_NAME, view->label->text);
	protobuf_put_number(list->out, OTLP_SPAN_KIND, OTLP_KIND_INTERNAL);
	key_values_put_text(list, "evtap.category", view->label->category);
	if (view->has_subscript)
		key_values_put_text(
			list, "evtap.subscript",
			strview_of(view->id_text
					   ?: units_format("%" PRId64, (int64_t)view->subscript)
						      .text));
	if (site && site->file.size && site->line) {
		key_values_put_text(list, "code.file.path", site->file);
		key_values_put_int(list, "code.line.number", site->line);
	}
}

static void put_error(struct buffer *out, const struct span_view *view)
{
	const struct attribute error =
		attribute_find(view->attributes, strview_of(ATTRIBUTE_ERROR));
	const size_t status = protobuf_begin(out, OTLP_SPAN_STATUS);

	if (error.value.size && !error.is_number)
		protobuf_put_text(out, OTLP_STATUS_MESSAGE, error.value);
	protobuf_put_number(out, OTLP_STATUS_CODE, OTLP_STATUS_ERROR);
	protobuf_end(out, status);
}

void span_fields_put(struct buffer *out, const struct analyzer *analyzer,
		     const struct ended_span *span)
{
	const struct span_view *view = span->view;
	const struct key_values list = {out, OTLP_SPAN_ATTRIBUTES, view->attributes};
	struct stack_tally stacks = {.limit = INSTANCE_STACKS};
	bool is_error = view->has_failed;

	protobuf_put_fixed64(out, OTLP_SPAN_START, span->unix_ns_at_zero + view->start_ns);
	protobuf_put_fixed64(out, OTLP_SPAN_END, span->unix_ns_at_zero + span->end_ns);
	if (view->request)
		is_error = conventions_put_request(&list, view, span->detail);
	else
		put_own_span(&list, analyzer, view);
	key_values_put_own(&list);
	if (view->attributes_dropped)
		protobuf_put_number(out, OTLP_SPAN_DROPPED_ATTRIBUTES, view->attributes_dropped);
	if (is_error)
		put_error(out, view);
	if (!view->thread.is_unknown) {
		key_values_put_int(&list, "thread.id", view->thread.id);
		key_values_put_text(&list, "thread.name", view->thread.label);
	}
	if (span->how != SPAN_END_STOPPED || !view->has_length)
		key_values_put_text(&list, "evtap.end",
				    strview_of(span->how == SPAN_END_STILL_OPEN  ? "still open"
					       : span->how == SPAN_END_ABANDONED ? "abandoned"
										 : "ambiguous"));
	put_split(&list, span);
	analyzer_span_stacks(view, &stacks);
	if (stacks.stacks.capacity) {
		put_functions(&list, analyzer, &stacks);
		stack_tally_finish(&stacks);
	}
}
