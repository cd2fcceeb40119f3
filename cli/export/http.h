/* One attempt to post one request of OTLP/HTTP. The connection is kept for the next. */
#pragma once

#include <stdatomic.h>

#include "cli/export/settings.h"

struct otlp_http;

enum post_result {
	POST_ACCEPTED,
	POST_TRY_AGAIN,
	POST_REFUSED, /* it must not be sent again */
};

struct post_outcome {
	enum post_result result;
	uint64_t rejected;       /* of an accepted request: so many of its spans were not taken */
	uint64_t retry_after_ns; /* what the receiver asks for, or 0 */
	char message[512];       /* follows the receiver's name; may be empty; has no secret */
};

/* A post is broken off once clock_now_ns() passes `deadline_ns`. Returns an exit status. */
int otlp_http_create(const struct otel_settings *settings, const _Atomic uint64_t *deadline_ns,
		     struct otlp_http **out);
void otlp_http_destroy(struct otlp_http *http);

struct post_outcome otlp_http_post(struct otlp_http *http, const struct buffer *request);
