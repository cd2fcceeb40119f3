#include "cli/top/views/leads.h"

#define FIELD(name) .field = offsetof(struct lead, name)

void leads_add_named(struct buffer *rows, const char *role, const char *name, struct link link,
		     uint64_t ns)
{
	const struct lead lead = {role, phrase("%s", name), ns, BUFFER_COUNT(rows, struct lead) + 1,
				  link};

	buffer_append(rows, &lead, sizeof(lead));
}

void leads_add(const struct figures *figures, struct buffer *rows, const char *role,
	       struct link link, uint64_t ns)
{
	const struct figures whole = {figures->snapshot, figures->live};

	if (link.view)
		leads_add_named(rows, role, view_name_row(link.view, &whole, link.row).text, link,
				ns);
}

struct link lead_follow(UNUSED const struct figures *figures, const void *row)
{
	return ((const struct lead *)row)->link;
}

static struct cell get_role(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct lead *)row)->role};
}

static struct cell get_name(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct lead *)row)->name.text};
}

const struct column lead_columns[] = {
	{"#", "the most telling comes first", CELL_NUMBER, 2, FIELD(place), .style = STYLE_FAINT,
	 .first_sort = true},
	{"WHAT", "the kind of row", CELL_TEXT, 0, .get = get_role, .style = STYLE_LABEL,
	 .identity = true},
	{"NAME", "Enter opens it", CELL_TEXT, 0, .get = get_name, .style = STYLE_STRONG,
	 .identity = true},
	{"TIME", "how long it took or waited", CELL_DURATION, 1, FIELD(ns)},
	{0},
};
