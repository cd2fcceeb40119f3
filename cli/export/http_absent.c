/* Stands in for http.c in a build without libcurl. */
#include "cli/command.h"
#include "cli/export/http.h"

int otlp_http_create(const struct otel_settings *settings UNUSED,
		     const _Atomic uint64_t *deadline_ns UNUSED, struct otlp_http **out UNUSED)
{
	return complain("this evtap was built without export, which needs libcurl and zlib");
}

void otlp_http_destroy(struct otlp_http *http UNUSED)
{
}

struct post_outcome otlp_http_post(struct otlp_http *http UNUSED,
				   const struct buffer *request UNUSED)
{
	return (struct post_outcome){POST_REFUSED};
}
