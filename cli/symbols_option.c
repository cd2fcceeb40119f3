#include "cli/symbols_option.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/symbols/late_names.h"
#include "snapshot/draft_stacks.h"

const struct command_option symbols_option = {
	"symbols",
	"take the function names of a stripped program from FILE, its unstripped copy or debug "
	"file; can be repeated",
	"FILE"};

int symbols_option_take(const char *path)
{
	const int err = late_names_add_file(path);

	if (!err)
		return STATUS_DONE;
	return complain("--symbols %s: %s", path,
			err == -ENOEXEC   ? "it is not a program, a library or a debug file"
			: err == -ENODATA ? "it is stripped too"
			: err == -ENOKEY  ? "it has no build id, so it cannot be matched to the "
					    "program; link with --build-id"
					  : strerror(-err));
}

int symbols_option_check(void)
{
	int status = STATUS_DONE;

	for (struct build_mismatch mismatch; late_names_next_mismatch(&mismatch);)
		status = complain("--symbols %s is from another build: its build id is %s, but "
				  "that of %s is %s",
				  mismatch.path, mismatch.given.text, mismatch.object,
				  mismatch.wanted.text);
	return status;
}

static void copy_to_draft(struct draft *draft, const struct snapshot *snapshot)
{
	*draft = (struct draft){*snapshot};
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++)
		buffer_append(&draft->tables[table], snapshot_rows(snapshot, table),
			      snapshot_count(snapshot, table) * snapshot_row_size(table));
}

static bool find_name(struct code_name *found, const struct snapshot *snapshot,
		      const struct function_row *row)
{
	return row->flags & FUNCTION_UNNAMED &&
	       late_names_find(found, strview_of(snapshot_text(snapshot, row->object)),
			       strview_of(snapshot_text(snapshot, row->build_id)), row->address,
			       row->flags);
}

static bool gains_names(const struct snapshot *snapshot)
{
	struct code_name found;

	snapshot_for_each (struct function_row, row, snapshot, SNAPSHOT_FUNCTIONS) {
		if (find_name(&found, snapshot, row))
			return true;
	}
	return false;
}

/* Many rows of the result have one name. */
static int name_rows(const struct snapshot *snapshot, struct snapshot **out)
{
	struct code_name found;
	struct draft draft;

	copy_to_draft(&draft, snapshot);
	buffer_for_each (struct function_row, row, &draft.tables[SNAPSHOT_FUNCTIONS]) {
		if (find_name(&found, snapshot, row))
			*row = (struct function_row){
				draft_add_text(&draft, strview_of(found.name)),
				draft_add_text(&draft, strview_of(found.source)),
				row->object,
				.line = found.line,
				.flags = found.flags,
				.address = row->address};
	}
	draft.tables[SNAPSHOT_NOTICES].size = 0;
	snapshot_for_each (struct notice_row, notice, snapshot, SNAPSHOT_NOTICES) {
		if (!late_names_outdate(strview_of(snapshot_text(snapshot, notice->text))))
			draft_add_row(&draft, SNAPSHOT_NOTICES, notice);
	}
	return draft_seal(&draft, out);
}

/* The old stacks stay in their tables, for whatever else refers to them. */
static int count_again(const struct snapshot *named, struct snapshot **out)
{
	struct stack_tally gathered;
	struct draft draft;

	copy_to_draft(&draft, named);
	buffer_for_each (struct instance_row, instance, &draft.tables[SNAPSHOT_INSTANCES]) {
		gathered = (struct stack_tally){INSTANCE_STACKS};
		draft_gather_rows(&draft, named, instance->stacks, &gathered);
		draft_set_instance_stacks(&draft, instance, &gathered);
	}
	gathered = (struct stack_tally){PROCESS_STACKS_MAX};
	draft_gather_rows(&draft, named, named->stacks, &gathered);
	draft_set_process_stacks(&draft, &gathered);
	return draft_seal(&draft, out);
}

void symbols_option_rename(struct snapshot **snapshot)
{
	struct snapshot *named = NULL, *counted;

	if (gains_names(*snapshot) && !name_rows(*snapshot, &named) &&
	    !count_again(named, &counted)) {
		free(*snapshot);
		*snapshot = counted;
	}
	free(named);
}
