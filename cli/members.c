#include "cli/members.h"

#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/target/merged.h"

int members_report_text(FILE *out, struct target *target, const struct snapshot *snapshot,
			bool wants_all)
{
	const struct member_row *members = snapshot_rows(snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_MEMBERS);
	struct buffer shares = {0};
	size_t listed = 0;

	target_copy_shares(target, &shares);
	for (size_t i = 0; i < count && i < BUFFER_COUNT(&shares, struct share); i++) {
		const struct share *share = &BUFFER_ITEMS(&shares, struct share)[i];
		const struct member_row *member = &members[i];

		if (!wants_all && (!share->err || share->err == -ESRCH))
			continue;
		if (!listed++)
			fprintf(out, "\n%7s  %-7s  %8s  %8s  %8s  %8s  %8s  %8s  WORKER\n", "PID",
				"STATE", "TRACED", "SPANS", "TOTAL", "GC", "LIVE", "LOST");
		if (member->pid)
			fprintf(out, "%7u", member->pid);
		else
			fprintf(out, "%7s", "-");
		fprintf(out, "  %-7s", share_state_name(share));
		fprintf(out, "  %8s  %8s  %8s  %8s  %8s  %8s  ",
			units_duration(member->end_ns - member->start_ns).text,
			units_count(member->span_count).text, units_duration(member->span_ns).text,
			units_duration(member->gc_stopped_ns).text,
			units_bytes(member->live_bytes).text,
			units_count(member->lost_events).text);
		text_write(out, share->name, TEXT_TERMINAL);
		fputc('\n', out);
	}

	const int err = shares.failed ? -ENOMEM : 0;

	shares_finish(&shares);
	return err;
}

int members_report_json(FILE *out, struct target *target, const struct snapshot *snapshot)
{
	struct buffer shares = {0};

	if (!snapshot_count(snapshot, SNAPSHOT_MEMBERS))
		return report_json(out, snapshot);
	target_copy_shares(target, &shares);

	int err = shares.failed ? -ENOMEM : 0;

	if (!err)
		report_json_open(out, snapshot, 0);

	for (size_t i = 0; !err && i < BUFFER_COUNT(&shares, struct share); i++) {
		fputs(i ? "," : ", \"workers\": [\n", out);
		err = report_json(out, BUFFER_ITEMS(&shares, struct share)[i].snapshot);
	}
	if (!err)
		fputs(shares.size ? "]}\n" : "}\n", out);
	shares_finish(&shares);
	return err;
}
