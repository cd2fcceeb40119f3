#include "cli/top/facts.h"

#include <string.h>

#define TERM_WIDTH 14
#define VALUE_WIDTH 10 /* before a meaning */

struct fact {
	const char *term, *value, *meaning;
};

void facts_add_explained(struct facts *facts, const char *term, const char *value,
			 const char *meaning)
{
	if (!*value)
		return;

	char *at = buffer_append(&facts->texts, NULL,
				 strlen(term) + strlen(value) + strlen(meaning) + 3);

	if (at)
		stpcpy(stpcpy(stpcpy(at, term) + 1, value) + 1, meaning);
}

void facts_finish(struct facts *facts)
{
	buffer_finish(&facts->texts);
}

static const char *take_text(const struct facts *facts, size_t *at)
{
	const char *text = BUFFER_ITEMS(&facts->texts, char) + *at;

	*at += strlen(text) + 1;
	return text;
}

static bool next_fact(const struct facts *facts, size_t *at, struct fact *fact)
{
	if (*at >= facts->texts.size)
		return false;
	fact->term = take_text(facts, at);
	fact->value = take_text(facts, at);
	fact->meaning = take_text(facts, at);
	return true;
}

int facts_paint(const struct facts *facts, struct line_range area, int first_line)
{
	struct fact fact;
	int y = area.top - first_line;

	for (size_t at = 0; next_fact(facts, &at, &fact);) {
		const int indent = *fact.term ? 1 + TERM_WIDTH : 1;

		for (const char *rest = fact.value; *rest; fact.term = "", y++) {
			struct pen pen = pen_on_line(y >= area.top && y < area.bottom ? y : -1);
			struct pen term = pen_take(&pen, indent);

			pen_put(&term, STYLE_LABEL, " %s", fact.term);
			rest = pen_put_line(&pen, STYLE_PLAIN, rest);
			pen_take(&pen, indent + VALUE_WIDTH - pen.x);
			if (!*rest && (int)strlen(fact.meaning) + 2 <= pen_room(&pen))
				pen_put(&pen, STYLE_FAINT, "  %s", fact.meaning);
		}
	}
	return y - (area.top - first_line);
}

int facts_paint_brief(const struct facts *facts, struct line_range area)
{
	struct pen pen = {0};
	struct fact fact;
	int y = area.top;

	for (size_t at = 0; next_fact(facts, &at, &fact);) {
		const int width = (int)(strlen(fact.term) + text_width(fact.value)) + 2;

		if (width > pen_room(&pen) && y >= area.bottom)
			break;
		if (width > pen_room(&pen))
			pen = pen_on_line(y++);
		pen_put(&pen, STYLE_LABEL, " %s ", fact.term);
		pen_put(&pen, STYLE_PLAIN, "%s", fact.value);
		pen_take(&pen, 1);
	}
	return y - area.top;
}
