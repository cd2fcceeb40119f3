/*
 * A period has a list of slow instances for each label. A rolling period drops its oldest bucket,
 * so it keeps an instance until ten slower ones are in the same bucket or later ones. That leaves
 * about 10 ln(buckets) instances.
 */
#include "analyzer/spans/slowest.h"

#include "analyzer/spans/attributes.h"
#include "analyzer/spans/charges.h"
#include "analyzer/threads/stall_list.h"

#define OPEN_INNER_MAX 64 /* open spans and children that are looked at for one instance */
#define LIST_MAX 256
#define LIST_MAX_LOW_MEMORY (2 * SLOWEST_KEPT)
#define INSTANCE_BYTES_MAX (4 << 20)

struct slow_entry {
	struct instance *instance;
	uint64_t length_ns, end_ns;
	uint64_t bucket_ns; /* the start of its bucket, if the period rolls */
	uint32_t beaten;    /* by so many slower ones that stay at least as long */
};

static void gather_outer_messages(struct analyzer *analyzer, const struct span *span,
				  struct span_context *context)
{
	const struct span *outers[OUTER_DEPTH_MAX];
	size_t count = 0;

	for (const struct span *next = span; count < OUTER_DEPTH_MAX &&
					     (next = span_outer(analyzer, next)) &&
					     next->thread == span->thread;)
		outers[count++] = next;
	while (count--) {
		if (outers[count]->context)
			span_context_add_messages(context, outers[count]->context);
	}
}

/* The open spans that are still to be looked at. */
struct open_inner {
	const struct span *spans[OPEN_INNER_MAX];
	size_t count, threads;
};

/* Lists the first span of each child, and the next on the span's own thread. */
static void list_open_inside(struct open_inner *open, const struct span *span,
			     const struct span *whole)
{
	const struct traced_thread *child;

	if (span != span->thread->top && !span->thread->unknown_thread &&
	    !is_other_work(whole, span->above) && open->count < OPEN_INNER_MAX)
		open->spans[open->count++] = span->above;
	if (!span->busy_children)
		return;
	cds_list_for_each_entry (child, &span->children, siblings) {
		const struct span *first = child->top;

		if (open->count == OPEN_INNER_MAX || open->threads++ >= OPEN_INNER_MAX)
			break;
		for (size_t depth = 0; first && first->below && depth < OUTER_DEPTH_MAX; depth++)
			first = first->below;
		if (first)
			open->spans[open->count++] = first;
	}
}

/* The span's context, with those of the open spans inside it and the messages of those round it. */
static void gather_context(struct analyzer *analyzer, const struct span *span, bool has_waits,
			   struct span_context *context)
{
	const struct traced_thread *thread = span->thread;
	struct open_inner open;

	open.spans[0] = span;
	open.count = 1;
	open.threads = 0;
	span_context_init(context);
	gather_outer_messages(analyzer, span, context);
	for (size_t i = 0; i < open.count; i++) {
		const struct span *next = open.spans[i];

		if (i)
			span_context_add_span(context, analyzer, next, span);
		if (next->context)
			span_context_merge(context, next->context, next->thread == thread);
		if (!span->is_interleaved)
			list_open_inside(&open, next, span);
	}
	/* Open spans of one label may be inside one another. */
	for (struct inner *inner = context->inner; inner < context->inner + context->inner_count;
	     inner++) {
		if (inner->until_ns == analyzer->now_ns)
			inner->total_ns =
				min_u64(inner->total_ns, inner->until_ns - inner->first_ns);
	}
	if (!has_waits)
		span_context_forget_waits(context);
	else if (thread_is_waiting(thread))
		span_context_add_wait(context, analyzer->now_ns - thread->waiting_since_ns,
				      wait_reason_so_far(analyzer, thread->stop_status),
				      (struct waker){0});
}

static void set_subscript(const struct analyzer *analyzer, const struct span *span,
			  struct instance *instance)
{
	if (&span->label->name == analyzer->labels.overflow)
		return;
	instance->subscript = span->subscript;
	instance->subscript_form = span->subscript_form;
	if (span->subscript_form == SUBSCRIPT_ID)
		memcpy(instance->id_text, span->id_text, sizeof(instance->id_text));
}

/* As memory runs short, quick instances give up most of their stacks, and then slow ones do. */
static void keep_stacks(struct analyzer *analyzer, struct instance *instance)
{
	if (analyzer->instance_stack_bytes >
	    (instance->length_ns < analyzer->opts.slow_ns ? 1 : 2) * INSTANCE_BYTES_MAX)
		stack_tally_set_limit(instance->stacks, STACKS_LEAST);
	analyzer->instance_stack_bytes += instance->stacks->bytes;
}

struct instance *instance_create(struct analyzer *analyzer, const struct span *span)
{
	const struct traced_thread *thread = span->thread;
	/* Until a thread takes such a span, it is in a queue, whatever its first thread does. */
	const bool is_queued = awaits_other_thread(span) && thread->state != THREAD_RUNNING &&
			       thread->state != THREAD_FINISHED;
	const bool has_waits = !span->was_stopped_elsewhere && !is_queued;
	struct span_context context;

	gather_context(analyzer, span, has_waits, &context);

	size_t inner_bytes = context.inner_count * sizeof(struct inner);
	const struct strview attributes = span_attributes(span);
	size_t size =
		sizeof(struct instance) + inner_bytes + context.message_bytes + attributes.size;
	struct instance *instance = analyzer_got(analyzer, malloc(size));

	if (!instance) {
		span_context_forget_waits(&context);
		samples_release(context.stacks);
		return NULL;
	}
	*instance = (struct instance){
		.references = 1,
		.size = size,
		.stacks = context.stacks,
		.start_ns = span->start_ns,
		.length_ns = analyzer->now_ns - span->start_ns,
		.longest_wait_ns = context.wait_ns,
		.waker = context.waker,
		.blocked_in_gc_ns = context.blocked_in_gc_ns,
		.cause = context.cause.ns ? context.cause : (struct wait_cause){0},
		.native = thread_is_shown_native(thread),
		.unknown_ns = thread->native ? span->unknown_ns : 0,
		.has_states =
			has_waits &&
			(thread->native ? span->unknown_ns < analyzer->now_ns - span->start_ns ||
						  thread->state <= THREAD_BLOCKED
					: thread->state != THREAD_UNKNOWN),
		.more_inner = context.more_inner,
		.has_failed = span_has_failed(span),
		.attribute_bytes = attributes.size,
		.attributes_dropped = span->attributes ? span->attributes->dropped : 0,
		.wait_reason = context.wait_reason,
		.inner_count = context.inner_count,
		.message_bytes = context.message_bytes,
	};
	set_subscript(analyzer, span, instance);
	instance->stalled_ns = min_u64(stalls_overlap_ns(analyzer, thread, span->start_ns),
				       waits_sum(span->earlier_waits_ns) + instance->unknown_ns);
	if (span->request_id || span->otel)
		instance->request = span->request;
	waker_assign(&instance->thread,
		     (struct waker){thread->name, thread->id, !thread->unknown_thread});
	memcpy(instance->waits_ns, span->earlier_waits_ns, sizeof(instance->waits_ns));
	memcpy(mempcpy(mempcpy(instance->inner, context.inner, inner_bytes), context.messages,
		       context.message_bytes),
	       attributes.bytes ?: "", attributes.size);
	analyzer->instance_bytes += size;
	if (instance->stacks)
		keep_stacks(analyzer, instance);
	return instance;
}

void instance_release(struct analyzer *analyzer, struct instance *instance)
{
	if (!instance || --instance->references)
		return;
	analyzer->instance_bytes -= instance->size;
	thread_name_release(instance->waker.name);
	thread_name_release(instance->thread.name);
	thread_name_release(instance->cause.by.name);
	analyzer->instance_stack_bytes -= instance->stacks ? instance->stacks->bytes : 0;
	samples_release(instance->stacks);
	free(instance);
}

/* A span that is being offered to each list. */
struct slow_candidate {
	const struct span *span;
	uint64_t length_ns;
	struct instance *instance; /* made once a list wants it */
	uint64_t from_ns;          /* the least length that any list will want next */
};

/* The least length that would be among the slowest of this bucket. The list is slowest first. */
static uint64_t wanted_from(const struct buffer *list, uint64_t bucket_ns)
{
	const struct slow_entry *entries = BUFFER_ITEMS(list, struct slow_entry);

	for (size_t i = 0, seen = 0; i < BUFFER_COUNT(list, struct slow_entry); i++) {
		if (entries[i].bucket_ns == bucket_ns && ++seen == SLOWEST_KEPT)
			return entries[i].length_ns + 1;
	}
	return 0;
}

static void insert(struct analyzer *analyzer, struct buffer *list, struct slow_entry new,
		   uint64_t since_ns)
{
	if (!analyzer_got(analyzer, buffer_append(list, &new, sizeof(new))))
		return;
	new.instance->references++;

	struct slow_entry *entries = BUFFER_ITEMS(list, struct slow_entry);
	size_t count = BUFFER_COUNT(list, struct slow_entry), place = count - 1, kept = 0;
	size_t limit =
		analyzer->instance_bytes > INSTANCE_BYTES_MAX ? LIST_MAX_LOW_MEMORY : LIST_MAX;

	for (; place && entries[place - 1].length_ns < new.length_ns; place--) {
		entries[place] = entries[place - 1];
		entries[place].beaten++;
	}
	for (size_t i = 0; i < place; i++)
		new.beaten += entries[i].bucket_ns == new.bucket_ns;
	entries[place] = new;
	for (size_t i = 0; i < count; i++) {
		if (entries[i].beaten < SLOWEST_KEPT && entries[i].bucket_ns >= since_ns &&
		    (kept < limit || entries[i].bucket_ns == new.bucket_ns))
			entries[kept++] = entries[i];
		else
			instance_release(analyzer, entries[i].instance);
	}
	list->size = kept * sizeof(*entries);
}

static void offer(struct analyzer *analyzer, struct slow_candidate *candidate, struct buffer *lists,
		  uint64_t since_ns, uint64_t bucket_ns)
{
	uint32_t index = candidate->span->label->name.index;

	if (!analyzer_got(analyzer, buffer_extend_to(lists, (index + 1) * sizeof(struct buffer))))
		return;

	struct buffer *list = &BUFFER_ITEMS(lists, struct buffer)[index];
	uint64_t from_ns = wanted_from(list, bucket_ns);

	if (candidate->length_ns >= from_ns) {
		if (!candidate->instance)
			candidate->instance = instance_create(analyzer, candidate->span);
		if (candidate->instance)
			insert(analyzer, list,
			       (struct slow_entry){candidate->instance, candidate->length_ns,
						   analyzer->now_ns, bucket_ns},
			       since_ns);
		from_ns = wanted_from(list, bucket_ns);
	}
	candidate->from_ns = min_u64(candidate->from_ns, from_ns);
}

void slowest_consider(struct analyzer *analyzer, const struct span *span)
{
	struct slow_candidate candidate = {span, analyzer->now_ns - span->start_ns,
					   .from_ns = TIME_NEVER};
	struct cds_list_head *head = &analyzer->periods;

	if (span->label->name.index < SLOWEST_LABELS && !analyzer->opts.by_detail) {
		offer(analyzer, &candidate, &analyzer->slowest, 0, 0);
		for (struct cds_list_head *link = head->next; link != head; link = link->next) {
			struct period *period = container_of(link, struct period, link);
			size_t last = period_bucket_count(period) - 1;

			offer(analyzer, &candidate, &period->slowest,
			      period->rolling ? period_bucket(period, 0)->start_ns : 0,
			      period->rolling ? period_bucket(period, last)->start_ns : 0);
		}
	}
	instance_release(analyzer, candidate.instance);
	span->label->slow_from_ns = span->label->is_window ? 0 : candidate.from_ns;
}

size_t slowest_of(const struct buffer *lists, const struct label *label, uint64_t since_ns,
		  const struct instance *out[SLOWEST_KEPT])
{
	const size_t index = label->name.index;
	const struct buffer *list = index < BUFFER_COUNT(lists, struct buffer)
					    ? &BUFFER_ITEMS(lists, struct buffer)[index]
					    : NULL;
	size_t count = 0;

	for (size_t i = 0;
	     list && i < BUFFER_COUNT(list, struct slow_entry) && count < SLOWEST_KEPT; i++) {
		const struct slow_entry *entry = &BUFFER_ITEMS(list, struct slow_entry)[i];

		if (entry->end_ns >= since_ns)
			out[count++] = entry->instance;
	}
	return count;
}

void slowest_finish(struct analyzer *analyzer, struct buffer *lists)
{
	for (size_t at = 0; at < BUFFER_COUNT(lists, struct buffer); at++) {
		struct buffer *list = &BUFFER_ITEMS(lists, struct buffer)[at];

		for (size_t i = 0; i < BUFFER_COUNT(list, struct slow_entry); i++)
			instance_release(analyzer,
					 BUFFER_ITEMS(list, struct slow_entry)[i].instance);
		buffer_finish(list);
	}
	buffer_finish(lists);
}
