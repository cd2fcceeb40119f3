#include "cli/export/traces.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <urcu/list.h>

#include "analyzer/analyzer.h"
#include "base/protobuf.h"
#include "cli/export/envelope.h"
#include "cli/export/key_values.h"
#include "cli/export/otlp.h"
#include "cli/export/span_fields.h"
#include "eventlog/arguments.h"

/* The manual states these. Spans that are slow or have failed may take twice as much. */
#define INNER_SPANS_MAX 1000
#define WAITING_BYTES_MAX (4 << 20)
#define HOLD_NS NS_PER_S
#define HELD_MAX 1024

/* In a list, this is followed by the span's fields. A span comes before those inside it. */
struct listed_span {
	uint32_t size;
	uint32_t is_notable;
};

/* A span that has not yet passed to the one round it. An open one has a node only if it needs one.
 */
struct trace_node {
	uint64_t id;
	struct buffer inner;     /* a list */
	uint64_t count, dropped; /* of the spans inside it */
	bool is_notable;         /* it, or a span inside it, is slow or has failed */
	bool has_failure;
	struct buffer fields, detail;
	struct request_facts request;
	bool has_ended; /* and in order, with a length that is known */

	/*
	 * A handler's span often ends just after its response has gone. The request is then held
	 * for a moment, so that the handler is still inside it.
	 */
	struct trace_node *holds, *held_by;
	struct cds_list_head held;
	uint64_t held_until_ns;
};

struct traces {
	struct traces_opts opts;
	struct analyzer *analyzer;
	struct envelope envelope;
	struct map open;           /* by the span's id in the analyzer */
	struct cds_list_head held; /* the oldest first */
	size_t held_count, waiting_bytes;
	struct buffer detail;     /* of the request that is about to open */
	struct units share_state; /* the tracestate of the share */
	uint64_t random[2];
	bool is_over, failed;
};

static uint64_t next_random(struct traces *traces)
{
	return hash_mix(hash_mix(traces->random[0] += HASH_FACTOR) ^ traces->random[1]) ?: 1;
}

static struct trace_node *node_create(struct traces *traces)
{
	struct trace_node *node = calloc(1, sizeof(*node));

	traces->failed |= !node;
	if (node)
		node->id = next_random(traces);
	return node;
}

static void node_destroy(struct traces *traces, struct trace_node *node)
{
	traces->failed |= node->inner.failed || node->fields.failed;
	traces->waiting_bytes -= node->inner.size;
	buffer_finish(&node->inner);
	buffer_finish(&node->fields);
	buffer_finish(&node->detail);
	free(node);
}

/* Of an open span. NULL when memory runs out. */
static struct trace_node *node_for(struct traces *traces, uint64_t span)
{
	struct trace_node *node = map_get(&traces->open, span);

	if (node || !(node = node_create(traces)) || map_put(&traces->open, span, node))
		return node;
	traces->failed = true;
	node_destroy(traces, node);
	return NULL;
}

static bool next_listed(const struct buffer *list, size_t *at, bool *is_notable,
			struct strview *fields)
{
	struct listed_span head;

	if (*at >= list->size || list->failed)
		return false;
	memcpy(&head, list->bytes + *at, sizeof(head));
	*is_notable = head.is_notable;
	*fields = (struct strview){(const char *)list->bytes + *at + sizeof(head), head.size};
	*at += sizeof(head) + head.size;
	return true;
}

/* Room only shrinks, and a span round a notable one is notable. So none is kept without its parent.
 */
static void list_span(struct traces *traces, struct trace_node *outer, bool is_notable,
		      struct strview fields)
{
	const size_t before = outer->inner.size, factor = is_notable ? 2 : 1;

	if (outer->count >= factor * INNER_SPANS_MAX ||
	    traces->waiting_bytes >= factor * WAITING_BYTES_MAX) {
		outer->dropped++;
		return;
	}
	buffer_append(&outer->inner, &(struct listed_span){fields.size, is_notable},
		      sizeof(struct listed_span));
	buffer_append(&outer->inner, fields.bytes, fields.size);
	traces->waiting_bytes += outer->inner.size - before;
	outer->count++;
}

/* Adds the fields that tie it to its parent, which is 0 if it has none. Returns all of them. */
static struct strview finish_fields(struct trace_node *node, uint64_t parent)
{
	protobuf_put_bytes(&node->fields, OTLP_SPAN_ID, &(uint64_t){htobe64(node->id)}, 8);
	if (parent)
		protobuf_put_bytes(&node->fields, OTLP_SPAN_PARENT_ID, &(uint64_t){htobe64(parent)},
				   8);
	return (struct strview){(const char *)node->fields.bytes, node->fields.size};
}

static void pass_to(struct traces *traces, struct trace_node *node, struct trace_node *outer)
{
	struct strview fields;
	bool is_notable;

	traces->waiting_bytes -= node->inner.size;
	list_span(traces, outer, node->is_notable, finish_fields(node, outer->id));
	for (size_t at = 0; next_listed(&node->inner, &at, &is_notable, &fields);)
		list_span(traces, outer, is_notable, fields);
	node->inner.size = 0;
	outer->dropped += node->dropped;
	outer->is_notable |= node->is_notable;
	outer->has_failure |= node->has_failure;
	node_destroy(traces, node);
}

/* Says why, unless the trace is not to be sent. */
static const char *choose(struct traces *traces, const struct trace_node *root,
			  struct trace_head *trace)
{
	const struct trace_rules *rules = traces->opts.rules;

	if (root->is_notable) {
		trace->state = (struct units){"ot=th:0"};
		return root->has_failure ? "failed" : "slow";
	}
	if (!root->has_ended)
		return NULL;
	if (rules->follows_callers && trace->flags & OTLP_FLAG_SAMPLED)
		return "caller";
	trace->state = traces->share_state;
	return trace->id[1] % (UINT64_C(1) << SHARE_BITS) >= rules->threshold ? "share" : NULL;
}

static void end_trace(struct traces *traces, struct trace_node *root)
{
	const struct request_facts *request = &root->request;
	const bool is_joined = request->trace_id[0] || request->trace_id[1];
	const uint64_t parent = is_joined ? request->parent_id : 0;
	struct trace_head trace = {
		.id = {is_joined ? request->trace_id[0] : next_random(traces),
		       is_joined ? request->trace_id[1] : next_random(traces)},
		.flags = is_joined ? request->trace_flags : OTLP_FLAG_RANDOM,
	};
	const char *reason = choose(traces, root, &trace);
	struct sender *sender = traces->opts.sender;

	if (reason && !root->is_notable && !traces->opts.is_saved && sender_is_behind(sender)) {
		sender_count_dropped(sender, DROPPED_BACKLOG, 1 + root->count + root->dropped);
	} else if (reason) {
		const struct key_values list = {&root->fields, OTLP_SPAN_ATTRIBUTES};
		struct strview fields;
		bool is_notable;

		key_values_put_text(&list, "evtap.reason", strview_of(reason));
		if (root->dropped) {
			key_values_put_int(&list, "evtap.dropped_spans", root->dropped);
			sender_count_dropped(sender, DROPPED_INNER, root->dropped);
		}
		envelope_add(&traces->envelope, &trace, finish_fields(root, parent), parent);
		for (size_t at = 0; next_listed(&root->inner, &at, &is_notable, &fields);)
			envelope_add(&traces->envelope, &trace, fields, false);
	}
	node_destroy(traces, root);
}

static void release(struct traces *traces, struct trace_node *request)
{
	if (request->held_by)
		request->held_by->holds = NULL;
	cds_list_del(&request->held);
	traces->held_count--;
	end_trace(traces, request);
}

static void hold(struct traces *traces, struct trace_node *request, struct trace_node *handler,
		 uint64_t now_ns)
{
	if (handler->holds)
		release(traces, handler->holds);
	else if (traces->held_count == HELD_MAX)
		release(traces, container_of(traces->held.next, struct trace_node, held));
	handler->holds = request;
	request->held_by = handler;
	request->held_until_ns = now_ns + HOLD_NS;
	cds_list_add_tail(&request->held, &traces->held);
	traces->held_count++;
}

static void release_until(struct traces *traces, uint64_t now_ns)
{
	struct trace_node *request, *next;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): release() takes it off the list */
	cds_list_for_each_entry_safe (request, next, &traces->held, held) {
		if (request->held_until_ns > now_ns)
			break;
		release(traces, request);
	}
}

static bool is_root(const struct traces *traces, const struct span_view *span)
{
	const char *root = traces->opts.rules->root;
	const struct strview name = span->label->text;

	return (span->request && !(span->request->flags & (REQUEST_MADE | REQUEST_IS_PROCESS))) ||
	       (root && strlen(root) == name.size && !memcmp(root, name.bytes, name.size));
}

static void describe(struct traces *traces, struct trace_node *node, struct ended_span span)
{
	const struct span_view *view = span.view;
	const bool has_length = span.how != SPAN_END_ABANDONED && view->has_length;

	span.unix_ns_at_zero = analyzer_run(traces->analyzer).unix_ns_at_zero;
	if (span.unix_ns_at_zero == FIGURE_NONE) {
		if (!traces->opts.unix_ns_at_zero)
			traces->opts.unix_ns_at_zero = clock_read_ns(CLOCK_REALTIME) - span.end_ns;
		span.unix_ns_at_zero = traces->opts.unix_ns_at_zero;
	}
	span.detail = (struct strview){(const char *)node->detail.bytes, node->detail.size};
	span_fields_put(&node->fields, traces->analyzer, &span);
	node->has_ended = has_length && span.how == SPAN_END_STOPPED;
	node->has_failure |= view->has_failed;
	node->is_notable |= view->has_failed || (has_length && span.end_ns - view->start_ns >=
								       traces->opts.rules->slow_ns);
	if (view->request)
		node->request = *view->request;
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end how)
{
	struct traces *traces = context;

	if (traces->is_over)
		return;
	release_until(traces, now_ns);

	const struct span_neighbours neighbours = analyzer_span_neighbours(traces->analyzer, span);
	struct trace_node *node = map_get(&traces->open, span->id), *other;

	if (node)
		map_remove(&traces->open, span->id);
	else if (!(node = node_create(traces)))
		return;
	describe(traces, node, (struct ended_span){span, how, now_ns});

	if (is_root(traces, span)) {
		if (node->holds)
			release(traces, node->holds);
		if (span->request && neighbours.inner && how == SPAN_END_STOPPED &&
		    (other = node_for(traces, neighbours.inner)))
			hold(traces, node, other, now_ns);
		else
			end_trace(traces, node);
	} else if ((other = node->holds)) {
		other->held_by = NULL;
		pass_to(traces, node, other);
		release(traces, other);
	} else if (neighbours.outer && (other = node_for(traces, neighbours.outer))) {
		pass_to(traces, node, other);
	} else {
		end_trace(traces, node);
	}
}

static void on_event(void *context, uint64_t now_ns UNUSED, const struct event *event)
{
	struct traces *traces = context;

	traces->detail.size = 0;
	if (event->type == EVENT_REQUEST_BEGIN && as_request_begin(event).detail.size)
		buffer_append(&traces->detail, as_request_begin(event).detail.bytes,
			      min_u64(as_request_begin(event).detail.size, ATTRIBUTE_VALUE_MAX));
}

static void on_span_opened(void *context, uint64_t now_ns UNUSED, const struct span_view *span)
{
	struct traces *traces = context;
	struct trace_node *node = traces->detail.size ? node_for(traces, span->id) : NULL;

	if (node)
		buffer_append(&node->detail, traces->detail.bytes, traces->detail.size);
}

/* The threshold in hex, without the zeros at its end. */
static struct units state_of(uint64_t threshold)
{
	int digits = SHARE_BITS / 4;

	for (; digits > 1 && !(threshold % 16); digits--)
		threshold /= 16;
	return units_format("ot=th:%0*" PRIx64, digits, threshold);
}

int traces_create(const struct traces_opts *opts, struct traces **out)
{
	struct traces *traces = *out = calloc(1, sizeof(*traces));
	const bool reveals = arguments_are_revealed();

	if (!traces)
		return -ENOMEM;
	*traces = (struct traces){*opts, .share_state = state_of(opts->rules->threshold)};
	CDS_INIT_LIST_HEAD(&traces->held);
	if (getrandom(traces->random, sizeof(traces->random), 0) < 0)
		return -errno;

	const int err = analyzer_create(
		&(struct analyzer_opts){
			.live = !opts->is_saved,
			.observer = {traces, .event = reveals ? on_event : NULL,
				     .span_opened = reveals ? on_span_opened : NULL,
				     .span_ended = on_span_ended},
		},
		&traces->analyzer);

	traces->envelope = (struct envelope){&traces->opts, traces->analyzer};
	return err;
}

void traces_destroy(struct traces *traces)
{
	struct trace_node *node, *next;

	if (!traces)
		return;
	traces->is_over = true;
	analyzer_destroy(traces->analyzer);
	cds_list_for_each_entry_safe (node, next, &traces->held, held)
		node_destroy(traces, node);
	for (size_t cursor = 0; (node = map_next(&traces->open, &cursor));)
		node_destroy(traces, node);
	map_finish(&traces->open);
	buffer_finish(&traces->detail);
	envelope_finish(&traces->envelope);
	free(traces);
}

struct analyzer *traces_analyzer(const struct traces *traces)
{
	return traces->analyzer;
}

int traces_flush(struct traces *traces)
{
	release_until(traces, analyzer_now_ns(traces->analyzer));
	return envelope_send(&traces->envelope) ?: traces->failed ? -ENOMEM : 0;
}

int traces_end(struct traces *traces)
{
	const int err = analyzer_end(traces->analyzer);

	traces->is_over = true;
	release_until(traces, TIME_NEVER);
	return err ?: traces_flush(traces);
}
