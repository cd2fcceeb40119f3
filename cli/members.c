#include "cli/members.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/target/merged.h"

static void print_figure(FILE *out, uint64_t figure, struct units (*format)(uint64_t))
{
	fprintf(out, "  %8s", figure == FIGURE_NONE ? "-" : format(figure).text);
}

int members_report_text(FILE *out, struct target *target, const struct snapshot *snapshot,
			const struct text_opts *opts)
{
	const struct member_row *members = snapshot_rows(snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_MEMBERS);
	struct buffer shares = {0};
	int err = report_text_with(out, snapshot, opts);

	target_copy_shares(target, &shares);
	if (count)
		fprintf(out, "\n%7s  %-7s  %8s  %8s  %8s  %8s  %8s  %8s  WORKER\n", "PID", "STATE",
			"TRACED", "SPANS", "TOTAL", "GC", "LIVE", "LOST");
	for (size_t i = 0; i < count && i < BUFFER_COUNT(&shares, struct share); i++) {
		const struct share *share = &BUFFER_ITEMS(&shares, struct share)[i];
		const struct member_row *member = &members[i];

		if (member->pid)
			fprintf(out, "%7u", member->pid);
		else
			fprintf(out, "%7s", "-");
		fprintf(out, "  %-7s", share_state_name(share));
		print_figure(out, member->end_ns - member->start_ns, units_duration);
		print_figure(out, member->span_count, units_count);
		print_figure(out, member->span_ns, units_duration);
		print_figure(out, member->gc_stopped_ns, units_duration);
		print_figure(out, member->live_bytes, units_bytes);
		print_figure(out, member->lost_events, units_count);
		fputs("  ", out);
		text_write(out, share->name, TEXT_TERMINAL);
		fputc('\n', out);
	}
	if (shares.failed)
		err = -ENOMEM;
	shares_finish(&shares);
	return err;
}

/* The whole, short of the brace that closes it. */
static int open_json(FILE *out, const struct snapshot *snapshot)
{
	char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);

	if (!memory)
		return -ENOMEM;

	int err = report_json(memory, snapshot);

	if (fclose(memory))
		err = -ENOMEM;
	if (!err)
		fwrite(text, 1, strrchr(text, '}') - text, out);
	free(text);
	return err;
}

int members_report_json(FILE *out, struct target *target, const struct snapshot *snapshot)
{
	struct buffer shares = {0};

	if (!snapshot_count(snapshot, SNAPSHOT_MEMBERS))
		return report_json(out, snapshot);
	target_copy_shares(target, &shares);

	int err = shares.failed ? -ENOMEM : open_json(out, snapshot);

	for (size_t i = 0; !err && i < BUFFER_COUNT(&shares, struct share); i++) {
		fputs(i ? "," : ", \"workers\": [\n", out);
		err = report_json(out, BUFFER_ITEMS(&shares, struct share)[i].snapshot);
	}
	if (!err)
		fputs(shares.size ? "]}\n" : "}\n", out);
	shares_finish(&shares);
	return err;
}
