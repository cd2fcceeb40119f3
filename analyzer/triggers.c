/*
 * An offender is a span, pause or heap that passes a trigger's limit. A trigger keeps its worst one
 * until the time to be shown after it has passed, and reports it. It then stays quiet, for twice as
 * long each time while offenders keep coming, unless one is twice as bad as the last reported.
 * One that is reported while it is still open is reported again at its end.
 */
#include "analyzer/triggers.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/heap/growth.h"
#include "analyzer/history/causes.h"
#include "analyzer/samples/samples.h"
#include "analyzer/spans/charges.h"

#define MARGIN_MIN_NS (50 * NS_PER_MS) /* before the offender; half as much after it */
#define MARGIN_MAX_NS NS_PER_S
#define QUIET_MIN_NS NS_PER_S
#define CROWDED_FROM 16384 /* threads and open spans */
#define QUIET_MAX_NS (300 * NS_PER_S)
#define STORM_GAP_NS (60 * NS_PER_S)

struct trigger {
	struct trigger_rule rule;
	uint64_t checked_ns; /* whatever was open and past the limit by then has been counted */
	bool is_over;        /* the live bytes are over the limit */
	bool has_label;

	struct snapshot *pending;
	const struct span *pending_span; /* only to compare: it may have been freed */
	uint64_t first_ns, due_ns;
	struct snapshot *ending; /* of an offender that was reported while it was open */

	uint64_t reported_ns, reported_value, quiet_ns;
	uint64_t stuck_reported_ns; /* when it last reported something that was still open */
	uint64_t unreported;
};

struct triggers {
	char text[TRIGGER_TEXT_MAX];
	struct trigger all[TRIGGERS_MAX];
	size_t count;
	uint64_t scanned_ns;
	uint64_t passed, reported;
};

#define for_each_trigger(name, triggers)                                                           \
	for (struct trigger * (name) = (triggers)->all;                                            \
	     (name) < (triggers)->all + (triggers)->count; (name)++)

static struct strview name_of(const struct triggers *triggers, const struct trigger *trigger)
{
	return (struct strview){triggers->text + trigger->rule.name_at, trigger->rule.name_size};
}

/* Only a span's trigger is known by its name. */
static struct trigger *find(struct triggers *triggers, enum offender_kind kind, struct strview name)
{
	for_each_trigger (trigger, triggers) {
		if (trigger->rule.kind == kind &&
		    (kind != OFFENDER_SPAN || strview_equals(name, name_of(triggers, trigger))))
			return trigger;
	}
	return NULL;
}

/* In a pattern, only a `*` is special: it stands for any text. */
static bool matches(struct strview pattern, struct strview name)
{
	size_t at = 0, star = SIZE_MAX, star_took = 0;

	for (size_t i = 0; i < name.size;) {
		if (at < pattern.size && pattern.bytes[at] == '*') {
			star = at++;
			star_took = i;
		} else if (at < pattern.size && pattern.bytes[at] == name.bytes[i]) {
			at++;
			i++;
		} else if (star != SIZE_MAX) {
			at = star + 1;
			i = ++star_took;
		} else {
			return false;
		}
	}
	while (at < pattern.size && pattern.bytes[at] == '*')
		at++;
	return at == pattern.size;
}

/* A trigger for this very name comes before the first pattern that it matches. */
void triggers_on_label(struct analyzer *analyzer, struct label *label)
{
	label->trigger = find(analyzer->triggers, OFFENDER_SPAN, label->name.text);
	for_each_trigger (trigger, analyzer->triggers) {
		if (!label->trigger && trigger->rule.kind == OFFENDER_SPAN &&
		    matches(name_of(analyzer->triggers, trigger), label->name.text))
			label->trigger = trigger;
	}
	label->slow_from_ns = 0;
	if (label->trigger)
		label->trigger->has_label = true;
}

void triggers_finish(struct analyzer *analyzer)
{
	for_each_trigger (trigger, analyzer->triggers) {
		free(trigger->pending);
		free(trigger->ending);
	}
	free(analyzer->triggers);
	analyzer->triggers = NULL;
}

int analyzer_set_triggers(struct analyzer *analyzer, const struct trigger_rules *rules)
{
	struct triggers *old = analyzer->triggers;

	if (!old && !rules->count)
		return 0;

	struct triggers *new = calloc(1, sizeof(*new));

	if (!new)
		return -ENOMEM;
	memcpy(new->text, rules->text, sizeof(new->text));
	for (size_t i = 0; i < rules->count; i++) {
		struct trigger *trigger = &new->all[new->count++];

		trigger->rule = rules->rules[i];

		struct trigger *same =
			old ? find(old, trigger->rule.kind, name_of(new, trigger)) : NULL;

		if (same && same->rule.limit == trigger->rule.limit) {
			*trigger = *same;
			trigger->rule = rules->rules[i];
			same->pending = same->ending = NULL;
		}
	}
	if (old) {
		new->passed = old->passed;
		new->reported = old->reported;
		triggers_finish(analyzer);
	}
	analyzer->triggers = new;
	for (size_t i = 0; i < names_count(&analyzer->labels); i++)
		triggers_on_label(analyzer, (struct label *)names_at(&analyzer->labels, i));
	return 0;
}

static uint64_t margin_of(const struct offender *offender)
{
	if (offender->kind == OFFENDER_LIVE)
		return MARGIN_MAX_NS;
	return min_u64(max_u64(offender->value, MARGIN_MIN_NS), MARGIN_MAX_NS);
}

/* `span` is NULL for another kind of offender. Returns NULL when memory runs out. */
static struct snapshot *make_offence(struct analyzer *analyzer, const struct trigger *trigger,
				     const struct span *span, uint64_t value, bool is_open)
{
	struct draft draft = {.frames = analyzer_frame_source(analyzer)};
	struct offender *offender = &draft.head.offender;
	struct snapshot *offence;

	*offender = (struct offender){
		.kind = trigger->rule.kind,
		.is_open = is_open,
		.name = draft_add_text(&draft, span ? span->label->name.text
						    : name_of(analyzer->triggers, trigger)),
		.start_ns = analyzer->now_ns - (trigger->rule.kind == OFFENDER_LIVE ? 0 : value),
		.end_ns = analyzer->now_ns,
		.value = value,
		.limit = trigger->rule.limit,
	};
	draft.head.slow_ns = analyzer->opts.slow_ns;
	draft.head.program = draft_add_text(&draft, analyzer->program);
	if (span)
		offender->instance = causes_add_span(&draft, analyzer, span, is_open);
	trends_add_rows(&draft, analyzer);
	growth_add_rows(&draft, analyzer);
	return draft_seal(&draft, &offence) ? NULL : offence;
}

static void hold(struct analyzer *analyzer, struct trigger *trigger, const struct span *span,
		 uint64_t value, bool is_open)
{
	struct snapshot *offence = make_offence(analyzer, trigger, span, value, is_open);

	if (!offence)
		return;
	if (!trigger->pending)
		trigger->first_ns = analyzer->now_ns;
	free(trigger->pending);
	trigger->pending = offence;
	trigger->pending_span = span;
	trigger->due_ns = min_u64(analyzer->now_ns + margin_of(&offence->offender) / 2,
				  trigger->first_ns + MARGIN_MAX_NS);
}

/* Of two that end together, the longer is kept. */
static void hold_ending(struct analyzer *analyzer, struct trigger *trigger, const struct span *span,
			uint64_t value)
{
	if (trigger->ending && trigger->ending->offender.value >= value)
		return;
	free(trigger->ending);
	trigger->ending = make_offence(analyzer, trigger, span, value, false);
}

static bool is_pending(const struct trigger *trigger, const struct span *span, uint64_t start_ns)
{
	return trigger->pending && trigger->pending->offender.is_open &&
	       trigger->pending_span == span && trigger->pending->offender.start_ns == start_ns;
}

static bool is_wanted(const struct analyzer *analyzer, const struct trigger *trigger,
		      uint64_t value)
{
	if (trigger->pending)
		return value > trigger->pending->offender.value;
	return analyzer->now_ns >= trigger->reported_ns + trigger->quiet_ns ||
	       value / 2 >= trigger->reported_value;
}

static void count(struct analyzer *analyzer, struct trigger *trigger)
{
	analyzer->triggers->passed++;
	trigger->unreported++;
}

/* Whether what started then is past the limit. Counts it if it passed since the last scan. */
static bool is_offender(struct analyzer *analyzer, struct trigger *trigger, uint64_t start_ns)
{
	uint64_t passes_ns = start_ns + trigger->rule.limit;

	if (analyzer->now_ns <= passes_ns)
		return false;
	if (passes_ns >= trigger->checked_ns)
		count(analyzer, trigger);
	return true;
}

void triggers_on_span_end(struct analyzer *analyzer, struct span *span)
{
	struct label *label = span->label;
	struct trigger *trigger = label->trigger;
	uint64_t length_ns = analyzer->now_ns - span->start_ns;

	label->slow_from_ns = min_u64(label->slow_from_ns, trigger->rule.limit);
	if (span->is_reported)
		hold_ending(analyzer, trigger, span, length_ns);
	else if (is_offender(analyzer, trigger, span->start_ns) &&
		 (is_wanted(analyzer, trigger, length_ns) ||
		  is_pending(trigger, span, span->start_ns)))
		hold(analyzer, trigger, span, length_ns, false);
}

static void consider_pause(struct analyzer *analyzer, bool is_open)
{
	struct trigger *trigger = find(analyzer->triggers, OFFENDER_GC, (struct strview){0});
	uint64_t start_ns = analyzer->pausing_since_ns, length_ns = analyzer->now_ns - start_ns;

	if (!trigger)
		return;
	if (trigger->stuck_reported_ns > start_ns) {
		if (!is_open)
			hold_ending(analyzer, trigger, NULL, length_ns);
		return;
	}
	if (is_offender(analyzer, trigger, start_ns) &&
	    (is_pending(trigger, NULL, start_ns) ? !is_open
						 : is_wanted(analyzer, trigger, length_ns)))
		hold(analyzer, trigger, NULL, length_ns, is_open);
}

void triggers_on_pause_end(struct analyzer *analyzer)
{
	consider_pause(analyzer, false);
}

void triggers_on_live(struct analyzer *analyzer, uint64_t bytes)
{
	struct trigger *trigger = find(analyzer->triggers, OFFENDER_LIVE, (struct strview){0});

	if (!trigger)
		return;

	bool was_over = trigger->is_over;

	trigger->is_over = bytes > trigger->rule.limit;
	if (trigger->is_over && !was_over) {
		count(analyzer, trigger);
		if (is_wanted(analyzer, trigger, bytes))
			hold(analyzer, trigger, NULL, bytes, false);
	}
}

/* Looks for offenders that are still open. Of spans that are stuck together, one is reported. */
static void scan(struct analyzer *analyzer)
{
	struct triggers *triggers = analyzer->triggers;
	uint64_t least_ns = TIME_NEVER, covered_ns[TRIGGERS_MAX] = {0};

	for_each_trigger (trigger, triggers) {
		if (trigger->rule.kind == OFFENDER_SPAN)
			least_ns = min_u64(least_ns, trigger->rule.limit);
	}
	for (struct cds_list_head *link = analyzer->spans.next; link != &analyzer->spans;
	     link = link->next) {
		const struct span *span = container_of(link, struct span, by_age);
		struct trigger *trigger = span->label->trigger;
		uint64_t length_ns = analyzer->now_ns - span->start_ns;

		if (length_ns <= least_ns)
			break;
		if (!trigger)
			continue;

		uint64_t *covered = &covered_ns[trigger - triggers->all];

		if (span->is_reported) {
			*covered = trigger->stuck_reported_ns;
		} else if (is_pending(trigger, span, span->start_ns)) {
			*covered = TIME_NEVER;
		} else if (is_offender(analyzer, trigger, span->start_ns) &&
			   span->start_ns + trigger->rule.limit >= *covered &&
			   is_wanted(analyzer, trigger, length_ns)) {
			spans_settle(analyzer);
			hold(analyzer, trigger, span, length_ns, true);
		}
	}
	if (analyzer->is_pausing)
		consider_pause(analyzer, true);
	for_each_trigger (trigger, triggers)
		trigger->checked_ns = analyzer->now_ns;
	triggers->scanned_ns = analyzer->now_ns;
}

/* Brings an offender that is still open up to now, and marks it so that it is reported only once.
 */
static void refresh(struct analyzer *analyzer, struct trigger *trigger)
{
	uint64_t start_ns = trigger->pending->offender.start_ns;
	bool is_open = trigger->rule.kind == OFFENDER_GC && analyzer->is_pausing &&
		       is_pending(trigger, NULL, analyzer->pausing_since_ns);
	struct span *span = NULL;

	for (struct cds_list_head *link = analyzer->spans.next;
	     trigger->pending->offender.is_open && !is_open && link != &analyzer->spans;
	     link = link->next) {
		span = container_of(link, struct span, by_age);
		is_open = is_pending(trigger, span, span->start_ns);
		span->is_reported |= is_open;
	}
	if (!is_open)
		return;
	spans_settle(analyzer);
	hold(analyzer, trigger, span, analyzer->now_ns - start_ns, true);
	trigger->stuck_reported_ns = analyzer->now_ns;
}

static void set_period(const struct analyzer *analyzer, struct snapshot *offence)
{
	const struct offender *offender = &offence->offender;

	offence->start_ns = offender->start_ns - min_u64(offender->start_ns, margin_of(offender));
	offence->end_ns =
		max_u64(offender->end_ns + 1,
			min_u64(analyzer->now_ns, offender->end_ns + margin_of(offender)));
}

static struct snapshot *take_ending(const struct analyzer *analyzer, struct trigger *trigger,
				    uint64_t hurry_ns)
{
	struct snapshot *offence = trigger->ending;

	if (!offence ||
	    (analyzer->now_ns < offence->offender.end_ns + margin_of(&offence->offender) / 2 &&
	     offence->offender.start_ns >= hurry_ns))
		return NULL;
	set_period(analyzer, offence);
	trigger->ending = NULL;
	return offence;
}

static struct snapshot *take(struct analyzer *analyzer, struct trigger *trigger)
{
	refresh(analyzer, trigger);

	struct snapshot *offence = trigger->pending;
	struct offender *offender = &offence->offender;
	bool storms = trigger->quiet_ns && analyzer->now_ns - trigger->reported_ns <
						   max_u64(STORM_GAP_NS, 2 * trigger->quiet_ns);

	set_period(analyzer, offence);
	offender->skipped = trigger->unreported - min_u64(trigger->unreported, 1);
	trigger->quiet_ns = storms ? min_u64(2 * trigger->quiet_ns, QUIET_MAX_NS) : QUIET_MIN_NS;
	trigger->reported_ns = analyzer->now_ns;
	trigger->reported_value = offender->value;
	trigger->unreported = 0;
	trigger->pending = NULL;
	analyzer->triggers->reported++;
	return offence;
}

struct snapshot *analyzer_take_offence(struct analyzer *analyzer, uint64_t hurry_ns)
{
	struct triggers *triggers = analyzer->triggers;

	if (!triggers)
		return NULL;
	if (analyzer->now_ns >= triggers->scanned_ns + TRIGGER_PACE_NS / 2 ||
	    hurry_ns == TIME_NEVER)
		scan(analyzer);
	for_each_trigger (trigger, triggers) {
		struct snapshot *ending = take_ending(analyzer, trigger, hurry_ns);

		if (ending)
			return ending;
		if (trigger->pending && (analyzer->now_ns >= trigger->due_ns ||
					 trigger->pending->offender.start_ns < hurry_ns))
			return take(analyzer, trigger);
	}
	return NULL;
}

uint64_t analyzer_offenders_reported(const struct analyzer *analyzer)
{
	return analyzer->triggers ? analyzer->triggers->reported : 0;
}

uint64_t analyzer_offenders_skipped(const struct analyzer *analyzer)
{
	struct triggers *triggers = analyzer->triggers;

	if (!triggers)
		return 0;

	uint64_t chosen = triggers->reported;

	for_each_trigger (trigger, triggers)
		chosen += trigger->pending != NULL;
	return triggers->passed - min_u64(triggers->passed, chosen);
}

bool analyzer_next_idle_trigger(const struct analyzer *analyzer, size_t *cursor,
				char text[IDLE_TRIGGER_TEXT_MAX])
{
	while (analyzer->triggers && *cursor < analyzer->triggers->count) {
		const struct trigger *trigger = &analyzer->triggers->all[(*cursor)++];
		const struct strview name = name_of(analyzer->triggers, trigger);

		if (trigger->rule.kind != OFFENDER_SPAN || trigger->has_label)
			continue;
		snprintf(text, IDLE_TRIGGER_TEXT_MAX,
			 "the trigger on '%.*s' matches nothing: this process has had no span with "
			 "that name",
			 (int)min_u64(name.size, 80), name.bytes);
		return true;
	}
	return false;
}

bool analyzer_is_crowded(const struct analyzer *analyzer)
{
	return analyzer->threads.by_key.count + analyzer->span_count > CROWDED_FROM;
}
