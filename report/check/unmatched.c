/* Reports the starts and stops that the analyzer could not match, with a likely cause. */
#include <inttypes.h>
#include <strings.h>

#include "eventlog/attributes.h"
#include "report/check/state.h"

#define LABEL_WIDTH 40

/* What people write by mistake, in any case and with or without a colon. */
static const struct {
	char word[12];
	bool starts;
} mistakes[] = {
	{"stop"},        {"stopped"},       {"end"},         {"ended"},       {"done"},
	{"finish"},      {"finished"},      {"exit"},        {"leave"},       {"close"},
	{"start", true}, {"started", true}, {"begin", true}, {"enter", true}, {"open", true},
};

void unmatched_on_message(struct check *check, struct strview text)
{
	if (analyzer_is_span_message(check->analyzer, text) || message_sets_value(text))
		return;

	const char *space = memchr(text.bytes, ' ', min_u64(text.size, sizeof(mistakes->word)));

	if (!space || space == text.bytes)
		return;

	size_t length = space - text.bytes, letters = length - (space[-1] == ':');

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		if (strlen(mistakes[i].word) != letters ||
		    strncasecmp(text.bytes, mistakes[i].word, letters) != 0)
			continue;

		uint64_t subscript;
		struct strview rest = {space + 1, text.size - length - 1};
		uint64_t hash = strview_hash(span_text_split(rest, &subscript), 0);
		struct near_miss *miss =
			&check->near_misses[mistakes[i].starts][hash % NEAR_MISSES];

		*miss = (struct near_miss){hash, check->here,
					   miss->label_hash == hash && miss->is_harmless};
		check->near_miss_count++;
		memcpy(miss->word, text.bytes, length);
	}
}

static struct near_miss *find_near_miss(struct check *check, const struct name *label, bool starts)
{
	uint64_t hash = strview_hash(label->text, 0);
	struct near_miss *miss = &check->near_misses[starts][hash % NEAR_MISSES];

	return miss->word[0] && miss->label_hash == hash && !miss->is_harmless ? miss : NULL;
}

/* `miss` may be NULL. */
static void note_span(struct check *check, enum finding_kind kind, struct log_position place,
		      const struct span_view *span, const struct near_miss *miss)
{
	const struct thread_view *thread = &span->thread;
	bool lacks_start = kind == FOUND_STOP_UNMATCHED || kind == FOUND_STOP_EXCUSED;
	char subscript[32] = "", name[4 * LABEL_WIDTH], where[64] = "", hint[128] = "";

	if (span->subscript && span->label != analyzer_folded_label(check->analyzer))
		snprintf(subscript, sizeof(subscript), "%" PRId64 " ", (int64_t)span->subscript);
	check_fit_name(name, sizeof(name), span->label, LABEL_WIDTH);
	if (!thread->is_unknown)
		snprintf(where, sizeof(where), " on %sthread %u", thread->native ? "native " : "",
			 thread->id);
	if (miss)
		snprintf(hint, sizeof(hint),
			 "; was \"%s \" at %" PRIu64 " ns, offset %" PRIu64 ", meant as \"%.20s\"?",
			 miss->word, miss->place.time_ns, miss->place.offset,
			 analyzer_span_prefix(check->analyzer, lacks_start));
	check_report(check, kind, place, "\"%s%s\"%s%s", subscript, name, where, hint);
	check_count_label(check, kind, span->label->index, 1);
}

static void on_opened(void *context, uint64_t now_ns UNUSED, const struct span_view *span)
{
	struct check *check = context;

	/* Ids are used again, so the map stays as small as the most spans ever open. */
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a map holds pointers */
	if (!map_put(&check->start_offsets, span->id, (void *)(check->here.offset + 1)))
		check->error = -ENOMEM;
}

/*
 * Whether the thread could still have stopped its span. An exiting runtime creates one last thread,
 * to flush the standard handles. Then it ends those that are left, and none logs a message.
 */
static bool was_cut_off(const struct check *check, const struct thread_view *thread)
{
	return thread->state != THREAD_FINISHED ||
	       (!thread->native && thread->id != check->last_created &&
		thread->since_ns > check->last_active_ns);
}

static void on_ended(void *context, uint64_t now_ns UNUSED, const struct span_view *span,
		     enum span_end end)
{
	struct check *check = context;
	struct near_miss *miss =
		check->near_miss_count ? find_near_miss(check, span->label, false) : NULL;

	/* If a proper stop follows such a message, it was only a message. */
	if (miss && (end == SPAN_END_STOPPED || miss->place.time_ns < span->start_ns)) {
		miss->is_harmless |=
			end == SPAN_END_STOPPED && miss->place.time_ns >= span->start_ns;
		miss = NULL;
	}
	if (end == SPAN_END_STOPPED)
		return;

	uintptr_t offset = (uintptr_t)map_get(&check->start_offsets, span->id) - 1;
	const struct run_view run = analyzer_run(check->analyzer);
	bool may_be_lost = span->start_ns < run.whole_since_ns || run.is_in_gap || check->cut;
	bool excused =
		may_be_lost || (end == SPAN_END_STILL_OPEN && was_cut_off(check, &span->thread));

	note_span(check, excused && !miss ? FOUND_START_EXCUSED : FOUND_NEVER_STOPPED,
		  (struct log_position){span->start_ns, offset}, span, miss);
}

static void on_stop_unmatched(void *context, uint64_t now_ns UNUSED, const struct span_view *span)
{
	struct check *check = context;
	/* After any loss, the missing start may have been on any thread. */
	bool excused = analyzer_run(check->analyzer).whole_since_ns;

	note_span(check, excused ? FOUND_STOP_EXCUSED : FOUND_STOP_UNMATCHED, check->here, span,
		  find_near_miss(check, span->label, true));
}

void unmatched_observe(struct observer *observer)
{
	observer->span_opened = on_opened;
	observer->span_ended = on_ended;
	observer->stop_unmatched = on_stop_unmatched;
}
