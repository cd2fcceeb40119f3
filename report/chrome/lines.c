#include "report/chrome/lines.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

void lines_flush(struct chrome_lines *lines)
{
	if (!lines->error && lines->held.failed)
		lines->error = -ENOMEM;
	if (!lines->error && lines->held.size &&
	    !fwrite(lines->held.bytes, lines->held.size, 1, lines->out))
		lines->error = -errno;
	lines->held.size = 0;
}

void lines_finish(struct chrome_lines *lines)
{
	if (lines->escaper)
		fclose(lines->escaper);
	free(lines->escaped);
	buffer_finish(&lines->held);
}

void lines_escape(struct chrome_lines *lines, struct buffer *to, struct strview text)
{
	char *copy = (char *)buffer_reserve(to, text.size + 1);

	if (!lines->escaper)
		lines->escaper = open_memstream(&lines->escaped, &lines->escaped_size);
	if (!copy || !lines->escaper) {
		lines->error = -ENOMEM;
		return;
	}
	if (!text.size)
		return;
	*put_strview(copy, text) = '\0';
	rewind(lines->escaper);
	for (const char *at = copy; at <= copy + text.size; at += strlen(at) + 1) {
		if (at != copy)
			fputs("\\u0000", lines->escaper);
		text_write(lines->escaper, at, TEXT_JSON);
	}
	if (fflush(lines->escaper) || !buffer_append(to, lines->escaped, lines->escaped_size))
		lines->error = -ENOMEM;
}
