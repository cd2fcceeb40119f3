#include "report/timed/watcher.h"

#include <errno.h>
#include <stdlib.h>

#include "report/timed/row_totals.h"

#define LABEL_NOTES 4096

/* A living thread's labels and flags, which each new window needs. */
struct thread_info {
	uint32_t id, flags;
	struct buffer labels;
};

struct watcher {
	struct watcher_opts opts;
	struct row_totals totals;
	struct watcher_results results;
	int result;
	bool started, ending;
	bool is_plain; /* it follows no window, and no time between spans */
	size_t open_spans, window_depth;
	struct strview window;
	uint64_t window_subscript;
	struct map thread_infos; /* by thread */
	struct buffer label;
	uint64_t subscript_mask;           /* 0 if the rows are by label */
	uint32_t label_notes[LABEL_NOTES]; /* where each label's latest key was, by its index */
};

static void add_thread_part(struct watcher *watcher, uint32_t id, uint32_t flags,
			    const struct buffer *labels)
{
	struct row part = {SERIES_THREADS, flags, id,
			   .labels = {(const char *)labels->bytes, labels->size}};

	watcher->totals.error = labels->failed ? -ENOMEM : watcher->totals.error;
	row_totals_add_part(&watcher->totals, &part);
}

static void begin(struct watcher *watcher, uint64_t start_ns)
{
	const struct watcher_opts *opts = &watcher->opts;
	size_t number = BUFFER_COUNT(&watcher->results.ends, uint64_t);
	const struct thread_info *info;

	if (!opts->take)
		return;
	row_totals_begin(&watcher->totals, max_u64(start_ns, opts->from_ns),
			 number < opts->end_count ? opts->ends[number] : 0, opts->buckets,
			 opts->window || opts->from_ns);
	for (size_t at = 0; (info = map_next(&watcher->thread_infos, &at));)
		add_thread_part(watcher, info->id, info->flags, &info->labels);
}

static void end(struct watcher *watcher)
{
	const uint64_t now_ns = analyzer_now_ns(watcher->results.analyzer);
	const struct watcher_opts *opts = &watcher->opts;
	int result = opts->take ? row_totals_end(&watcher->totals, now_ns) : 0;

	if (watcher->result || (opts->window && now_ns < opts->from_ns))
		return;
	if (!buffer_append(&watcher->results.ends, &now_ns, sizeof(uint64_t)))
		result = -ENOMEM;
	if (!result && opts->take)
		result = opts->take(opts->context, &watcher->totals.activity);
	watcher->result = result;
}

static NOINLINE void note_unmatched(struct unmatched *unmatched, const struct name *label)
{
	unmatched->count++;
	for (size_t i = 0; i < UNMATCHED_NAMED; i++) {
		if (!unmatched->named[i].label || unmatched->named[i].label == label) {
			unmatched->named[i].label = label;
			unmatched->named[i].count++;
			return;
		}
	}
}

static bool is_window(const struct watcher *watcher, const struct name *label, uint64_t subscript)
{
	return watcher->opts.window && subscript == watcher->window_subscript &&
	       strview_equals(label->text, watcher->window);
}

static ALWAYS_INLINE struct key_id span_key_id(const struct watcher *watcher,
					       const struct name *label, uint64_t subscript)
{
	return (struct key_id){SERIES_LABELS + label->index, subscript & watcher->subscript_mask};
}

static struct key_total *uncovered(struct watcher *watcher)
{
	return row_totals_key(&watcher->totals, (struct key_id){SERIES_UNCOVERED});
}

/* The usual cases of this and of end_any_span() are in their callers, which then need no stack. */
static NOINLINE void open_any_span(struct watcher *watcher, uint64_t now_ns,
				   const struct name *label, uint64_t subscript, uint32_t *note,
				   bool native)
{
	if (is_window(watcher, label, subscript)) {
		if (!watcher->window_depth++)
			begin(watcher, now_ns);
		return;
	}
	if (watcher->opts.wants_uncovered && !watcher->open_spans++)
		row_totals_close(&watcher->totals, uncovered(watcher), now_ns);

	struct key_total *key = row_totals_key_noted(&watcher->totals,
						     span_key_id(watcher, label, subscript), note);

	watcher->label_notes[label->index % LABEL_NOTES] = *note;
	row_totals_open(&watcher->totals, key, now_ns, !native);
}

static void on_span_opened(void *context, uint64_t now_ns, const struct name *label,
			   uint64_t subscript, uint32_t *note, bool native)
{
	struct watcher *watcher = context;
	const uint32_t place = *note = watcher->label_notes[label->index % LABEL_NOTES];

	if (likely(watcher->is_plain &&
		   row_totals_has_at(&watcher->totals, span_key_id(watcher, label, subscript),
				     place)))
		row_totals_open(&watcher->totals, &watcher->totals.keys[place], now_ns, !native);
	else
		open_any_span(watcher, now_ns, label, subscript, note, native);
}

static NOINLINE void end_any_span(struct watcher *watcher, uint64_t now_ns,
				  const struct name *label, uint64_t subscript, uint32_t *note,
				  enum span_end how)
{
	struct watcher_results *results = &watcher->results;

	if (how != SPAN_END_STOPPED && !analyzer_is_done(watcher->results.analyzer) &&
	    now_ns >= watcher->opts.from_ns)
		note_unmatched(how == SPAN_END_ABANDONED ? &results->abandoned_spans
							 : &results->open_spans,
			       label);
	if (how == SPAN_END_STILL_OPEN)
		return;
	if (is_window(watcher, label, subscript)) {
		if (!--watcher->window_depth)
			end(watcher);
		return;
	}
	row_totals_close(&watcher->totals,
			 row_totals_key_noted(&watcher->totals,
					      span_key_id(watcher, label, subscript), note),
			 now_ns);
	if (watcher->opts.wants_uncovered && !--watcher->open_spans)
		row_totals_open(&watcher->totals, uncovered(watcher), now_ns, true);
}

static void on_span_ended(void *context, uint64_t now_ns, const struct name *label,
			  uint64_t subscript, uint32_t *note, enum span_end how)
{
	struct watcher *watcher = context;

	if (likely(watcher->is_plain && how == SPAN_END_STOPPED &&
		   row_totals_has_at(&watcher->totals, span_key_id(watcher, label, subscript),
				     *note)))
		row_totals_close(&watcher->totals, &watcher->totals.keys[*note], now_ns);
	else
		end_any_span(watcher, now_ns, label, subscript, note, how);
}

static void on_stop_unmatched(void *context, uint64_t now_ns, const struct span_view *span)
{
	struct watcher *watcher = context;

	if (now_ns >= watcher->opts.from_ns)
		note_unmatched(&watcher->results.stray_stops, span->label);
}

static void thread_info_destroy(struct thread_info *info)
{
	if (info)
		buffer_finish(&info->labels);
	free(info);
}

static void on_thread_appeared(void *context, uint64_t now_ns, uint32_t id)
{
	struct watcher *watcher = context;
	struct key_total *key =
		row_totals_key(&watcher->totals, (struct key_id){SERIES_THREADS, id});

	if (!key->born_ns)
		key->born_ns = now_ns + 1;
}

static NOINLINE void switch_any_thread(struct row_totals *totals, uint64_t now_ns, uint32_t id,
				       uint32_t *note, bool runs)
{
	struct key_total *key =
		row_totals_key_noted(totals, (struct key_id){SERIES_THREADS, id}, note);

	if (runs)
		row_totals_open(totals, key, now_ns, false);
	else
		row_totals_close(totals, key, now_ns);
}

static void on_thread_resumed(void *context, uint64_t now_ns, uint32_t id, uint32_t *note)
{
	struct row_totals *totals = &((struct watcher *)context)->totals;

	if (likely(row_totals_has_at(totals, (struct key_id){SERIES_THREADS, id}, *note)))
		row_totals_open(totals, &totals->keys[*note], now_ns, false);
	else
		switch_any_thread(totals, now_ns, id, note, true);
}

static void on_thread_stopped(void *context, uint64_t now_ns, uint32_t id, uint32_t *note)
{
	struct row_totals *totals = &((struct watcher *)context)->totals;

	if (likely(row_totals_has_at(totals, (struct key_id){SERIES_THREADS, id}, *note)))
		row_totals_close(totals, &totals->keys[*note], now_ns);
	else
		switch_any_thread(totals, now_ns, id, note, false);
}

static void on_thread_finished(void *context, uint64_t now_ns, uint32_t id)
{
	struct watcher *watcher = context;
	struct thread_info *info = map_get(&watcher->thread_infos, id);

	row_totals_key(&watcher->totals, (struct key_id){SERIES_THREADS, id})->finished_ns =
		now_ns + 1;
	if (info)
		map_remove(&watcher->thread_infos, id);
	thread_info_destroy(info);
}

static void describe_thread(struct watcher *watcher, uint32_t id, uint32_t flags, bool lives)
{
	add_thread_part(watcher, id, flags, &watcher->label);
	if (!watcher->opts.window || !lives)
		return;

	struct thread_info *info = map_get(&watcher->thread_infos, id);

	if (!info &&
	    (!(info = calloc(1, sizeof(*info))) || !map_put(&watcher->thread_infos, id, info))) {
		free(info);
		watcher->totals.error = -ENOMEM;
		return;
	}
	info->id = id;
	info->flags |= flags;
	thread_labels_add(&info->labels, (struct strview){(const char *)watcher->label.bytes,
							  watcher->label.size});
}

static void on_thread_labelled(void *context, uint64_t now_ns UNUSED, uint32_t id, bool native,
			       struct strview label)
{
	struct watcher *watcher = context;

	watcher->label.size = 0;
	label_append(&watcher->label, label);
	if (!native && !watcher->label.failed)
		describe_thread(watcher, id, 0,
				analyzer_find_thread(watcher->results.analyzer, id, false, NULL) ==
					THREAD_IS_ALIVE);
}

/* The only threads that a capability creates while it collects are those that run finalizers. */
static void on_event(void *context, uint64_t now_ns UNUSED, const struct event *event)
{
	struct watcher *watcher = context;

	if (likely(event->type != EVENT_CREATE_THREAD) || !event_is_whole(event))
		return;

	watcher->label.size = 0;
	if (analyzer_cap(watcher->results.analyzer, event->cap).in_gc)
		describe_thread(watcher, as_create_thread(event).thread, ROW_FINALIZER, true);
}

static void on_pause_changed(void *context, uint64_t now_ns, const struct pause_view *pause)
{
	struct watcher *watcher = context;

	watcher->results.ended_in_gc =
		watcher->ending && !analyzer_is_done(watcher->results.analyzer);
	row_totals_pause(&watcher->totals, now_ns, pause);
}

int watcher_create(const struct watcher_opts *opts, struct watcher **out)
{
	static const struct stopwatch stopwatch = {on_span_opened,     on_span_ended,
						   on_thread_appeared, on_thread_resumed,
						   on_thread_stopped,  on_thread_finished};
	struct watcher *watcher = calloc(1, sizeof(*watcher));
	struct analyzer_opts analysis = {
		.to_ns = opts->to_ns,
		.classic_syntax = !opts->by_label,
		.matching_only = true,
		.observer =
			{
				.context = watcher,
				.event = opts->wants_finalizers ? on_event : NULL,
				.stop_unmatched = on_stop_unmatched,
				.thread_labelled = opts->take ? on_thread_labelled : NULL,
				.pause_changed = on_pause_changed,
				.stopwatch = &stopwatch,
			},
	};

	if (!watcher)
		return -ENOMEM;
	watcher->opts = *opts;
	watcher->is_plain = !opts->window && !opts->wants_uncovered;
	watcher->subscript_mask = opts->by_label ? 0 : UINT64_MAX;
	watcher->totals.has_buckets = opts->buckets;
	watcher->totals.adds_overlaps = opts->adds_overlaps;
	if (opts->window)
		watcher->window = strview_copy(
			span_text_split((struct strview){opts->window, strlen(opts->window)},
					&watcher->window_subscript));
	if ((opts->window && !watcher->window.bytes) || row_totals_init(&watcher->totals) ||
	    analyzer_create(&analysis, &watcher->results.analyzer)) {
		watcher_destroy(watcher);
		return -ENOMEM;
	}
	watcher->totals.activity.analyzer = watcher->results.analyzer;
	if (opts->wants_uncovered)
		row_totals_open(&watcher->totals, uncovered(watcher), 0, true);
	*out = watcher;
	return 0;
}

void watcher_destroy(struct watcher *watcher)
{
	struct thread_info *info;

	if (!watcher)
		return;
	analyzer_destroy(watcher->results.analyzer);
	for (size_t at = 0; (info = map_next(&watcher->thread_infos, &at));)
		thread_info_destroy(info);
	map_finish(&watcher->thread_infos);
	row_totals_finish(&watcher->totals);
	buffer_finish(&watcher->results.ends);
	buffer_finish(&watcher->label);
	free((void *)watcher->window.bytes);
	free(watcher);
}

/* A run starts when its first capability does. A log that lacks this starts at its first event. */
static uint64_t find_start(const struct event_batch *batch)
{
	event_batch_for_each (event, batch) {
		if (event->type == EVENT_STARTUP ||
		    (event->type == EVENT_CAP_CREATE && event_is_whole(event) &&
		     !as_cap_create(event).cap))
			return event->time_ns;
	}
	return ((const struct event *)(const void *)batch->bytes)->time_ns;
}

int watcher_feed(struct watcher *watcher, const struct event_batch *batch)
{
	if (!watcher->results.has_events) {
		event_batch_for_each (event, batch)
			watcher->results.has_events |= event_is_traced(event->type);
	}
	if (!watcher->started && batch->count && !watcher->opts.window) {
		watcher->started = true;
		begin(watcher, find_start(batch));
	}

	int err = analyzer_feed(watcher->results.analyzer, batch);

	return err ? err : watcher->result;
}

int watcher_end(struct watcher *watcher)
{
	watcher->ending = true;

	int err = analyzer_end(watcher->results.analyzer);

	if (!watcher->started && !watcher->opts.window)
		begin(watcher, 0);
	if (!err && (!watcher->opts.window || watcher->window_depth))
		end(watcher);
	return err ? err : watcher->result;
}

const struct watcher_results *watcher_results(const struct watcher *watcher)
{
	return &watcher->results;
}
