#include "cli/top/paint.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/top/terminal.h"

#define LINE_BYTES 4096
#define DEFAULT (-1)

static const struct {
	short foreground, background;
	attr_t with_colour, without_colour;
} styles[STYLE_COUNT] = {
	[STYLE_PLAIN] = {DEFAULT, DEFAULT},
	[STYLE_STRONG] = {DEFAULT, DEFAULT, A_BOLD, A_BOLD},
	[STYLE_FAINT] = {DEFAULT, DEFAULT, A_DIM, A_DIM},
	[STYLE_LABEL] = {COLOR_CYAN, DEFAULT},
	[STYLE_RUN] = {COLOR_GREEN, DEFAULT},
	[STYLE_RUNNABLE] = {COLOR_YELLOW, DEFAULT},
	[STYLE_GC] = {COLOR_MAGENTA, DEFAULT},
	[STYLE_BLOCKED] = {COLOR_CYAN, DEFAULT},
	[STYLE_HEAP] = {COLOR_BLUE, DEFAULT, A_BOLD},
	[STYLE_WARNING] = {COLOR_YELLOW, DEFAULT, A_NORMAL, A_BOLD},
	[STYLE_BAD] = {COLOR_RED, DEFAULT, A_BOLD, A_BOLD},
	[STYLE_HEADING] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_BOLD | A_UNDERLINE},
	[STYLE_SORTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_BOLD | A_REVERSE},
	[STYLE_SELECTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
	[STYLE_CAUTION] = {COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_BOLD | A_REVERSE},
	[STYLE_ALARM] = {COLOR_WHITE, COLOR_RED, A_BOLD, A_BOLD | A_REVERSE},
};

/* The characters that the view draws with, of three bytes each, and their ASCII forms. */
static const char drawn[] = "▁▂▃▄▅▆▇█▼▲…";
static const char ascii_forms[] = "_.-=+*##v^~";

struct binding {
	struct pen place;
	int key;
};

static bool coloured, unicode;
static struct buffer bindings;

void paint_init(void)
{
	const char *no_colour = getenv("NO_COLOR");

	unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
	for (int i = 0; coloured && i < STYLE_COUNT; i++)
		init_pair((short)(i + 1), styles[i].foreground, styles[i].background);
}

struct line_range paint_begin(void)
{
	erase();
	bindings.size = 0;
	return (struct line_range){0, LINES};
}

void paint_end(void)
{
	refresh();
}

struct pen pen_on_line(int y)
{
	return (struct pen){y, 0, COLS};
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = {pen->y, pen->x, MIN(pen->x + MAX(width, 0), pen->end)};

	pen->x = part.end;
	return part;
}

static int character_bytes(const char *at)
{
	int length = 1;

	while ((at[length] & 0xc0) == 0x80)
		length++;
	return length;
}

/* In place, as no character has more columns than bytes. The text is valid UTF-8. */
static void make_ascii(char *text)
{
	char *to = text;

	for (const char *from = text; *from;) {
		char character[8];

		from += snprintf(character, sizeof(character), "%.*s", character_bytes(from), from);

		const char *known = strstr(drawn, character);
		if (!character[1])
			*to++ = *character;
		else if (known)
			*to++ = ascii_forms[(known - drawn) / 3];
		else
			to = mempcpy(to, "??", text_width(character));
	}
	*to = '\0';
}

static void use_style(enum style style)
{
	if (coloured)
		attr_set(styles[style].with_colour, (short)(style + 1), NULL);
	else
		attr_set(styles[style].without_colour, 0, NULL);
}

void pen_put(struct pen *pen, enum style style, const char *format, ...)
{
	char text[LINE_BYTES], shown[LINE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	int width = (int)text_fit(shown, sizeof(shown), text, pen_room(pen));
	if (!unicode)
		make_ascii(shown);
	use_style(style);
	mvaddstr(pen->y, pen->x, shown);
	pen->x += width;
}

void pen_fill(struct pen *pen, enum style style)
{
	use_style(style);
	for (; pen->x < pen->end; pen->x++)
		mvaddch(pen->y, pen->x, ' ');
}

void pen_align(struct pen *pen, enum style style, const char *text, enum text_align align)
{
	if (align == TEXT_RIGHT) {
		struct pen padding = pen_take(pen, pen_room(pen) - (int)text_width(text));

		pen_fill(&padding, style);
	}
	pen_put(pen, style, "%s", text);
	pen_fill(pen, style);
}

const char *pen_put_line(struct pen *pen, enum style style, const char *text)
{
	size_t end = 0, last_space = 0, width = 0;

	while (text[end] && end < LINE_BYTES / 8) {
		char character[5];
		const int length = MIN(character_bytes(text + end), 4);

		snprintf(character, sizeof(character), "%.*s", length, text + end);
		if (text[end] == ' ')
			last_space = end;
		width += text_width(character);
		if (end && (int)width > pen_room(pen))
			break;
		end += length;
	}
	if (text[end] && last_space)
		end = last_space;
	pen_put(pen, style, "%.*s", (int)end, text);
	return text + end + (text[end] == ' ');
}

int pen_wrap(struct pen pen, enum style style, const char *text, int max_lines)
{
	int taken = 0;

	while (taken < max_lines && (*text || !taken)) {
		struct pen line = {pen.y + taken++, pen.x, pen.end};

		if (taken < max_lines)
			text = pen_put_line(&line, style, text);
		else
			pen_put(&line, style, "%s", text);
		pen_fill(&line, style);
	}
	return taken;
}

void pen_bind(const struct pen *pen, int key)
{
	buffer_append(&bindings, &(struct binding){*pen, key}, sizeof(struct binding));
}

int paint_key_at(int y, int x)
{
	/* What was painted last lies on top. */
	for (size_t i = BUFFER_COUNT(&bindings, struct binding); i-- > 0;) {
		const struct binding *binding = &BUFFER_ITEMS(&bindings, struct binding)[i];

		if (y == binding->place.y && x >= binding->place.x && x < binding->place.end)
			return binding->key;
	}
	return NO_KEY;
}

void paint_key_bar(struct pen *pen, const struct key_hint *hints)
{
	for (const struct key_hint *hint = hints; hint->name; hint++) {
		if (!hint->action)
			continue;

		int width = (int)(strlen(hint->name) + strlen(hint->action)) + 1;

		if (width - 1 > pen_room(pen))
			break;

		struct pen part = pen_take(pen, width);
		pen_bind(&part, hint->key);
		pen_put(&part, STYLE_PLAIN, "%s", hint->name);
		pen_align(&part, STYLE_SELECTED, hint->action, TEXT_LEFT);
	}

	struct pen rest = *pen;
	pen_fill(&rest, STYLE_SELECTED);
}
