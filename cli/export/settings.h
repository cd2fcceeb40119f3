/* What OpenTelemetry's environment variables say. */
#pragma once

#include "base/buffer.h"

struct otel_settings {
	char *url;              /* it may hold a secret: show only url_origin() */
	struct buffer headers;  /* of char *, each "name: value". The values are secrets */
	struct buffer resource; /* attributes, packed */
	uint64_t timeout_ms;    /* 0 is none */
	bool gzips;
	const char *certificate, *client_certificate, *client_key; /* paths, or NULL */
};

/* `url` is the option's, or NULL. Returns an exit status. Finish `settings` even on failure. */
int otel_settings_init(struct otel_settings *settings, const char *url);
void otel_settings_finish(struct otel_settings *settings);

/* Whether the text holds one of the headers' values, or the last word of one. */
bool otel_settings_has_secret(const struct otel_settings *settings, const char *text);

struct url_origin {
	char text[320];
};

/* The scheme, the host and the port, with no password. Empty unless it is http or https. */
struct url_origin url_origin(const char *url);
