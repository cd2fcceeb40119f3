#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/html/fan_out.h"
#include "report/html/part.h"
#include "report/report.h"
#include "report/text/describe.h"

#define TOTALS_ROWS 64
#define LABELS_MAX 8192

#define LIST_PART(name) &name##_part,
static const struct page_part *const parts[] = {FOR_EACH_PART(LIST_PART)};
_Static_assert(ARRAY_SIZE(parts) <= OBSERVERS_MAX, "each part may have an observer");

/* The style sheets and the script, from web/ by way of embed.sh. */
extern const char page_assets[];

struct page {
	struct page_opts opts;
	struct analyzer *analyzer;
	struct snapshot *snapshot;
	struct part_input *states[ARRAY_SIZE(parts)];
	struct observers observers;
};

int page_create(const struct page_opts *opts, struct page **out)
{
	struct page *page = calloc(1, sizeof(*page));
	struct analyzer_opts analysis = {
		.live = opts->live,
		.program = opts->program,
		.picture = true,
		.detail_attribute = true,
		.label_limit = LABELS_MAX,
		.from_ns = opts->from_ns,
		.to_ns = opts->to_ns,
		.slow_ns = opts->slow_ns,
	};

	if (!page)
		return -ENOMEM;
	page->opts = *opts;
	analysis.observer = observers_join(&page->observers);

	int err = analyzer_create(&analysis, &page->analyzer);

	for (size_t i = 0; !err && i < ARRAY_SIZE(parts); i++) {
		page->states[i] =
			calloc(1, max_u64(parts[i]->state_size, sizeof(struct part_input)));
		if (!page->states[i]) {
			err = -ENOMEM;
			break;
		}
		*page->states[i] = (struct part_input){&page->opts, page->analyzer};
		if (parts[i]->init)
			parts[i]->init(page->states[i]);
		observers_add(&page->observers, parts[i], page->states[i], &page->opts);
	}
	if (err)
		page_destroy(page);
	else
		*out = page;
	return err;
}

void page_destroy(struct page *page)
{
	if (!page)
		return;
	analyzer_destroy(page->analyzer);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (page->states[i] && parts[i]->finish)
			parts[i]->finish(page->states[i]);
		free(page->states[i]);
	}
	free(page->snapshot);
	free(page);
}

int page_feed(struct page *page, const struct event_batch *batch)
{
	return analyzer_feed(page->analyzer, batch);
}

bool page_is_done(const struct page *page)
{
	return analyzer_needs_no_more(page->analyzer);
}

int page_end(struct page *page, const struct snapshot **out)
{
	int err = page->opts.live ? analyzer_advance(page->analyzer, page->opts.to_ns) : 0;

	if (!err)
		err = analyzer_end(page->analyzer);
	if (!err)
		err = analyzer_snapshot(page->analyzer, SCOPE_HISTORY, &page->snapshot);
	*out = page->snapshot;
	return err;
}

bool page_is_colour(const char *text)
{
	int length = (int)strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
	const char *value = text + length;

	return !strncmp(value, "=#", 2) && strspn(value + 2, "0123456789abcdefABCDEF") == 6 &&
	       !value[8] && strstr(page_assets, phrase(" --%.*s: #", length, text).text);
}

static void write_colours(FILE *out, const char *const *colours)
{
	for (; colours && *colours; colours++) {
		int length = (int)strcspn(*colours, "=");

		fprintf(out, "<style>:root[data-theme] { --%.*s: %s; }</style>\n", length, *colours,
			*colours + length + 1);
	}
}

static void open_section(FILE *out, const char *name)
{
	fprintf(out, "<script type=\"application/json\" id=\"%s-data\">", name);
}

int page_write(struct page *page, FILE *out)
{
	int err = 0;

	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<title>",
	      out);
	text_write(out, describe_program(page->snapshot).text, TEXT_XML);
	fprintf(out, " - evtap</title>\n%s", page_assets);
	write_colours(out, page->opts.colours);
	fputs("</head>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n", out);
	open_section(out, "totals");
	report_json_open(out, page->snapshot, TOTALS_ROWS);
	fputs("}\n", out);
	flockfile(out);
	for (size_t i = 0; !err && i < ARRAY_SIZE(parts); i++) {
		struct json json = {out, page->snapshot, ""};

		fputs("</script>\n", out);
		open_section(out, parts[i]->name);
		json_begin(&json, NULL, "{");
		err = parts[i]->write(page->states[i], &json);
		json_end(&json, '}');
	}
	fputs("</script>\n</body>\n</html>\n", out);
	funlockfile(out);
	return err;
}

int page_write_heap(struct page *page, FILE *out)
{
	struct json json = {out, page->snapshot, ""};
	size_t part = 0;

	while (parts[part] != &heap_part)
		part++;
	flockfile(out);
	json_begin(&json, NULL, "{");
	json_figure(&json, "schema", 1);

	int err = heap_export(page->states[part], &json);

	fputs("}\n", out);
	funlockfile(out);
	return err;
}
