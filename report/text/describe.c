#include "report/text/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/units.h"
#include "snapshot/figure.h"

struct phrase phrase(const char *format, ...)
{
	struct phrase result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

void phrase_append(struct phrase *list, const char *separator, const char *item)
{
	if (*item)
		*list = phrase("%s%s%s", list->text, *list->text ? separator : "", item);
}

struct phrase describe_many(uint64_t count, const char *noun)
{
	return phrase("%s %s%s", units_exact(count).text, noun, count == 1 ? "" : "s");
}

struct phrase describe_program(const struct snapshot *snapshot)
{
	const char *program = snapshot_text(snapshot, snapshot->program);
	const char *subject = snapshot_text(snapshot, snapshot->subject);
	struct phrase result = phrase("%s", *program ? program : "unnamed program");

	if (snapshot->pid)
		result = phrase("%s (pid %u)", result.text, snapshot->pid);
	return *subject ? phrase("%s, during one \"%s\"", result.text, subject) : result;
}

struct phrase describe_period(const struct snapshot *snapshot)
{
	struct phrase from = phrase("%s into the run", units_duration(snapshot->start_ns).text);

	if (snapshot->unix_ns_at_zero != FIGURE_NONE)
		from = phrase("%s UTC",
			      units_utc(snapshot->unix_ns_at_zero + snapshot->start_ns, 3).text);
	else if (!snapshot->start_ns)
		from = phrase("the start");
	return phrase("%s from %s, %s", units_duration(snapshot_length_ns(snapshot)).text,
		      from.text, describe_many(snapshot->events, "event").text);
}

struct phrase describe_cpu_time(const struct snapshot *snapshot)
{
	if (snapshot->cpu_ns == FIGURE_NONE)
		return (struct phrase){""};

	struct phrase words = phrase("%s of CPU time", units_duration(snapshot->cpu_ns).text);

	if (snapshot->cpu_wait_ns == FIGURE_NONE)
		return words;
	return phrase("%s, and %s waiting for a CPU", words.text,
		      units_duration(snapshot->cpu_wait_ns).text);
}

bool describe_warning(const struct snapshot *snapshot, size_t *cursor, struct phrase *out)
{
	enum {
		LOST,
		CUT,
		DAMAGED,
		PAUSED,
		LATE,
		NOTICES
	};
	const struct notice_row *notices = snapshot_rows(snapshot, SNAPSHOT_NOTICES);
	uint64_t lost = snapshot->lost_events;

	while (*cursor < NOTICES + snapshot_count(snapshot, SNAPSHOT_NOTICES)) {
		size_t at = (*cursor)++;

		if (at == LOST && lost)
			*out = phrase("INCOMPLETE: %s lost (%s of all events), so the figures may "
				      "be wrong",
				      describe_many(lost, "event").text,
				      units_percent(lost, lost + snapshot->events).text);
		else if (at == LOST &&
			 (snapshot->flags & (SNAPSHOT_GAPS | SNAPSHOT_DAMAGED)) == SNAPSHOT_GAPS)
			*out = phrase("INCOMPLETE: the log has gaps, in which events were missed");
		else if (at == CUT && (snapshot->flags & SNAPSHOT_CUT))
			*out = phrase("INCOMPLETE: the log is cut short");
		else if (at == DAMAGED && (snapshot->flags & SNAPSHOT_DAMAGED))
			*out = phrase("INCOMPLETE: the log is damaged, and %s could not be read",
				      describe_many(snapshot->lost_bytes, "byte").text);
		else if (at == PAUSED && (snapshot->flags & SNAPSHOT_PAUSED))
			*out = phrase("PAUSED: tracing is paused, so the figures leave out %s so "
				      "far; run 'evtap set PID resume' to continue",
				      units_duration(snapshot->paused_ns).text);
		else if (at == PAUSED && snapshot->paused_ns)
			*out = phrase("Note: the figures leave out %s in which nothing was traced",
				      units_duration(snapshot->paused_ns).text);
		else if (at == LATE && snapshot->late_events)
			*out = phrase("Note: %s arrived late, and counted from the time of arrival",
				      describe_many(snapshot->late_events, "event").text);
		else if (at >= NOTICES)
			*out = phrase("Note: %s",
				      snapshot_text(snapshot, notices[at - NOTICES].text));
		else
			continue;
		return true;
	}
	return false;
}

struct phrase describe_span(const struct snapshot *snapshot, const struct span_row *row)
{
	if (row->folded)
		return describe_many(row->folded, "other");
	return phrase("%s", snapshot_text(snapshot, row->name));
}

struct phrase describe_pid(uint32_t pid)
{
	return pid ? phrase("pid %u: ", pid) : (struct phrase){""};
}

struct phrase describe_cap(const struct cap_row *row)
{
	return phrase("%scap %u", describe_pid(row->pid).text, row->number);
}

struct phrase describe_thread_of(const char *label, uint32_t id, bool native)
{
	const char *kind = native ? "tid " : "";

	if (native && id >= MADE_UP_TID && *label)
		return phrase("%s", label);
	if (*label)
		return phrase("%s (%s%u)", label, kind, id);
	return phrase("%s%u", native ? kind : "thread ", id);
}

struct phrase describe_thread(const struct snapshot *snapshot, const struct thread_row *row)
{
	if (row->folded)
		return describe_many(row->folded, "other");
	return phrase(
		"%s%s", describe_pid(row->pid).text,
		describe_thread_of(snapshot_text(snapshot, row->label), row->id, row->native).text);
}

struct units describe_level(const struct snapshot *snapshot, const struct counter_row *row,
			    int64_t digits)
{
	if (digits >= 0 && !row->places &&
	    !strcmp(snapshot_text(snapshot, row->name), COUNTER_RESIDENT))
		return units_bytes(digits);
	return units_decimal(digits, row->places);
}

struct thread_row describe_other_threads(const struct snapshot *snapshot, size_t first)
{
	const struct thread_row *rows = snapshot_rows(snapshot, SNAPSHOT_THREADS);
	struct thread_row sum = {.run_ns = FIGURE_NONE, .span_ns = FIGURE_NONE};

	for (size_t i = first; i < snapshot_count(snapshot, SNAPSHOT_THREADS); i++) {
		sum.folded += rows[i].folded ? rows[i].folded : 1;
		figure_set_merge(&thread_figure_set, &sum, &rows[i]);
	}
	return sum;
}

const char *describe_reason(enum wait_reason reason)
{
	static const char *const names[WAIT_REASONS] = {
		[WAIT_REASON_UNKNOWN] = "unknown",  [WAIT_REASON_MVAR] = "MVar",
		[WAIT_REASON_STM] = "STM",          [WAIT_REASON_BLACK_HOLE] = "black hole",
		[WAIT_REASON_IO] = "I/O",           [WAIT_REASON_TIMER] = "timer",
		[WAIT_REASON_THROW_TO] = "throwTo", [WAIT_REASON_FOREIGN] = "foreign call",
	};

	if (system_call_name(reason))
		return system_call_name(reason);
	return names[reason < WAIT_REASONS ? reason : WAIT_REASON_UNKNOWN];
}

struct phrase describe_waker(const struct snapshot *snapshot, const struct instance_row *instance)
{
	const char *label = snapshot_text(snapshot, instance->waker_label);

	if (instance->waker == FIGURE_NONE)
		return phrase("unknown");
	return *label ? phrase("%s", label) : phrase("thread %" PRIu64, instance->waker);
}

const char *describe_wakers(const struct snapshot *snapshot, const struct wait_row *wait)
{
	if (wait->reason == WAIT_REASON_FOREIGN && wait->waker_kind == WAKER_UNKNOWN)
		return "";
	static const char *const kinds[] = {
		[WAKER_UNKNOWN] = "unknown",
		[WAKER_NOT_YET] = "not yet",
		[WAKER_UNNAMED] = "unlabelled threads",
		[WAKER_FOLDED] = "(others)",
	};

	return wait->waker_kind < WAKER_NAMED ? kinds[wait->waker_kind]
					      : snapshot_text(snapshot, wait->waker);
}
