#include "analyzer/about.h"

#include <stdlib.h>

static void replace(struct strview *kept, struct strview text)
{
	free((void *)kept->bytes);
	*kept = strview_copy(text);
}

void about_on_rts(struct analyzer *analyzer, struct strview version)
{
	replace(&analyzer->rts, strview_take_string(&version));
}

void about_on_arguments(struct analyzer *analyzer, struct strview arguments)
{
	while (arguments.size && !arguments.bytes[arguments.size - 1])
		arguments.size--;
	replace(&analyzer->arguments, arguments);

	struct strview path = strview_take_string(&arguments);
	const char *slash = memrchr(path.bytes, '/', path.size);

	if (slash)
		path = (struct strview){slash + 1, path.bytes + path.size - slash - 1};
	if (!analyzer->opts.program)
		replace(&analyzer->program, path);
}

void about_add_notice(struct analyzer *analyzer, struct strview text)
{
	for (size_t i = 0; i < analyzer->notice_count; i++) {
		if (analyzer->notices[i].size == text.size &&
		    !memcmp(analyzer->notices[i].bytes, text.bytes, text.size))
			return;
	}
	if (text.size && analyzer->notice_count < NOTICES_MAX)
		replace(&analyzer->notices[analyzer->notice_count++], text);
}

void about_finish(struct analyzer *analyzer)
{
	free((void *)analyzer->program.bytes);
	free((void *)analyzer->arguments.bytes);
	free((void *)analyzer->rts.bytes);
	for (size_t i = 0; i < analyzer->notice_count; i++)
		free((void *)analyzer->notices[i].bytes);
}
