#include "cli/top/watch.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/processes.h"
#include "cli/top/table_view.h"

#define REFRESH_MS 1000

static struct cell get_user(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct process *)row)->user};
}

static struct cell get_state(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = process_state_name(row)};
}

static struct cell get_name(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct process *)row)->name};
}

static struct cell get_command(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct process *)row)->command};
}

static void make_rows(UNUSED const struct figures *figures, struct buffer *rows)
{
	struct process_list list;

	if (!process_list_traced(&list) && list.count)
		buffer_append(rows, list.items, list.count * sizeof(*list.items));
	free(list.items);
}

static const struct column columns[] = {
	{"PID", "", CELL_NUMBER, 0, .field = offsetof(struct process, pid), .identity = true},
	{"USER", "", CELL_TEXT, 3, .get = get_user},
	{"STATE", "", CELL_TEXT, 5, .get = get_state},
	{"AGE", "", CELL_DURATION, 4, .field = offsetof(struct process, age_ns)},
	{"PROGRAM", "", CELL_TEXT, 1, .get = get_name, .style = STYLE_STRONG},
	{"COMMAND", "", CELL_TEXT, 2, .get = get_command},
	{0},
};

static const struct view processes_view = {
	.when_empty = "No process is being traced now.",
	.make_rows = make_rows,
	.row_size = sizeof(struct process),
	.columns = columns,
};

static void paint_picker(struct table_view *table)
{
	static const struct key_hint hints[] = {
		{"Enter", "Watch", '\n'},
		{"F10", "Quit", SPECIAL(KEY_F(10))},
		{0},
	};
	struct line_range area = paint_begin();
	struct pen title = pen_on_line(area.top++), keys = pen_on_line(--area.bottom);

	pen_put(&title, STYLE_STRONG, " Which process do you want to watch?");
	paint_key_bar(&keys, hints);
	table_view_paint(table, area);
	paint_end();
}

static pid_t run_picker(struct table_view *table)
{
	struct pollfd keys = {terminal_fd(), POLLIN};

	while (!(keys.revents & (POLLHUP | POLLERR | POLLNVAL))) {
		for (int key; (key = terminal_read_key()) != NO_KEY;) {
			if (key == 'q' || key == ESCAPE || key == SPECIAL(KEY_F(10)))
				return 0;
			if (key == '\n' && table_view_length(table))
				return ((const struct process *)table_view_row(table,
									       table->selected))
					->pid;
			table_view_take_key(table, key);
		}
		paint_picker(table);
		if (poll(&keys, 1, REFRESH_MS) == 0)
			table_view_load(table, &(struct figures){0});
	}
	return 0;
}

int pick_process(pid_t *pid)
{
	struct process_list list;

	int err = process_list_traced(&list);
	if (err)
		return complain_of_listing(err);
	*pid = list.count ? list.items[0].pid : 0;
	free(list.items);
	if (list.count < 2)
		return list.count ? STATUS_DONE : complain_of_listing(0);

	int status = terminal_open();
	if (status)
		return status;

	struct table_view table = {.view = &processes_view};
	table_view_load(&table, &(struct figures){0});
	*pid = run_picker(&table);
	table_view_finish(&table);
	terminal_close();
	return STATUS_DONE;
}
