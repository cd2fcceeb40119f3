/* Keeps the findings, and prints them. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/units.h"
#include "report/check/state.h"

#define LABEL_WIDTH 60

static const char *const titles[FINDING_KINDS] = {
	[FOUND_DAMAGE] = "damage",
	[FOUND_CUT] = "cut short",
	[FOUND_LATE_EVENT] = "event out of order",
	[FOUND_CREATED_TWICE] = "thread created twice",
	[FOUND_NEVER_CREATED] = "thread never created",
	[FOUND_CAP_BUSY] = "two threads on one capability",
	[FOUND_ON_TWO_CAPS] = "thread on two capabilities",
	[FOUND_NOT_RUNNING] = "stop of a thread that is not running",
	[FOUND_RUN_IN_GC] = "thread running during GC",
	[FOUND_GC_TWICE] = "GC started twice",
	[FOUND_GC_NOT_STARTED] = "GC not started",
	[FOUND_GC_NEVER_ENDED] = "GC never ended",
	[FOUND_STOP_UNMATCHED] = "stop with no start",
	[FOUND_NEVER_STOPPED] = "start never stopped",
	[FOUND_GAP] = "gap",
	[FOUND_STOP_EXCUSED] = "stop whose start may be lost",
	[FOUND_START_EXCUSED] = "span open at a gap or at the end",
};

/* Makes room for a finding at its place in the order. NULL if it is not among the earliest. */
static struct finding *insert_finding(struct check *check, struct buffer *earliest,
				      struct log_position place)
{
	size_t count = BUFFER_COUNT(earliest, struct finding), at = count;

	while (at && BUFFER_ITEMS(earliest, struct finding)[at - 1].place.time_ns > place.time_ns)
		at--;
	if (at == check->listed)
		return NULL;
	if (count == check->listed) {
		count--;
	} else if (!buffer_append(earliest, NULL, sizeof(struct finding))) {
		check->error = -ENOMEM;
		return NULL;
	}

	struct finding *finding = BUFFER_ITEMS(earliest, struct finding) + at;

	memmove(finding + 1, finding, (count - at) * sizeof(*finding));
	finding->place = place;
	return finding;
}

void check_report(struct check *check, enum finding_kind kind, struct log_position place,
		  const char *format, ...)
{
	struct finding *finding = insert_finding(check, &check->findings[kind].earliest, place);
	va_list arguments;

	check->findings[kind].count++;
	va_start(arguments, format);
	if (finding)
		vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

void check_fit_name(char *copy, size_t size, const struct name *name, size_t width)
{
	char text[8 * LABEL_WIDTH];

	snprintf(text, sizeof(text), "%.*s", (int)min_u64(name->text.size, sizeof(text) - 1),
		 name->text.bytes);
	text_fit(copy, size, text, width);
}

void check_count_label(struct check *check, enum finding_kind kind, size_t index, uint64_t count)
{
	uint64_t *counts =
		buffer_extend_to(&check->findings[kind].by_label, (index + 1) * sizeof(*counts));

	if (counts)
		counts[index] += count;
	else
		check->error = -ENOMEM;
}

void check_discard(struct check *check, enum finding_kind kind)
{
	buffer_finish(&check->findings[kind].earliest);
	buffer_finish(&check->findings[kind].by_label);
	check->findings[kind] = (struct violations){0};
}

void check_move(struct check *check, enum finding_kind from, enum finding_kind to)
{
	const struct violations *source = &check->findings[from];

	buffer_for_each (const struct finding, finding, &source->earliest) {
		struct finding *copy =
			insert_finding(check, &check->findings[to].earliest, finding->place);

		if (copy)
			*copy = *finding;
	}
	for (size_t i = 0; i < BUFFER_COUNT(&source->by_label, uint64_t); i++)
		check_count_label(check, to, i, BUFFER_ITEMS(&source->by_label, uint64_t)[i]);
	check->findings[to].count += source->count;
	check_discard(check, from);
}

static uint64_t count_faults(const struct check *check)
{
	uint64_t count = 0;

	for (enum finding_kind kind = FOUND_LATE_EVENT; kind < FOUND_GAP; kind++)
		count += check->findings[kind].count;
	return count;
}

enum verdict check_verdict(const struct check *check)
{
	if (check->findings[FOUND_DAMAGE].count || check->findings[FOUND_CUT].count)
		return VERDICT_INCOMPLETE;
	return count_faults(check) ? VERDICT_FAULTY : VERDICT_HEALTHY;
}

/* The labels that have the most findings, most first. */
static void print_labels(FILE *out, const struct check *check, const struct buffer *by_label)
{
	const uint64_t *counts = BUFFER_ITEMS(by_label, uint64_t);
	uint64_t ceiling = UINT64_MAX;
	char name[4 * LABEL_WIDTH];

	for (size_t printed = 0; ceiling && printed < check->listed;) {
		uint64_t next = 0;

		for (size_t i = 0; i < BUFFER_COUNT(by_label, uint64_t); i++) {
			if (counts[i] < ceiling) {
				next = max_u64(next, counts[i]);
			} else if (counts[i] == ceiling && printed++ < check->listed) {
				check_fit_name(name, sizeof(name),
					       analyzer_label(check->analyzer, i), LABEL_WIDTH);
				fprintf(out, "  in total, %s of \"%s\"\n",
					units_exact(ceiling).text, name);
			}
		}
		ceiling = next;
	}
}

static void print_kind(FILE *out, const struct check *check, enum finding_kind kind)
{
	const struct violations *findings = &check->findings[kind];
	size_t listed = BUFFER_COUNT(&findings->earliest, struct finding);

	fprintf(out, "%s%s: %s\n", kind >= FOUND_GAP ? "note: " : "", titles[kind],
		units_exact(findings->count).text);
	for (size_t i = 0; i < listed; i++) {
		const struct finding *finding =
			BUFFER_ITEMS(&findings->earliest, struct finding) + i;

		fprintf(out, "  %" PRIu64 " ns, offset %" PRIu64 ": ", finding->place.time_ns,
			finding->place.offset);
		text_write(out, finding->text, TEXT_TERMINAL);
		fputc('\n', out);
	}
	if (findings->count > listed) {
		fprintf(out, "  and %s more\n", units_exact(findings->count - listed).text);
		print_labels(out, check, &findings->by_label);
	}
	fputc('\n', out);
}

void check_print(FILE *out, const struct check *check, const char *file_name)
{
	uint64_t faults = count_faults(check);

	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		if (check->findings[kind].count)
			print_kind(out, check, kind);
	}
	text_write(out, file_name, TEXT_TERMINAL);
	fprintf(out, ": %s%s%s fault%s in %s event%s\n",
		check->findings[FOUND_DAMAGE].count ? "damaged; " : "",
		check->cut ? "cut short; " : "", faults ? units_exact(faults).text : "no",
		faults == 1 ? "" : "s", units_exact(check->events).text,
		check->events == 1 ? "" : "s");
}
