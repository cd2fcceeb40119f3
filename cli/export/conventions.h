/* A request's name and attributes, by OpenTelemetry's semantic conventions. */
#pragma once

#include "analyzer/observer.h"
#include "cli/export/key_values.h"

/*
 * Puts the name, the kind and the attributes. `detail` is the request's line, SQL or command line,
 * and is empty without REVEAL. Returns whether the conventions call it an error.
 */
bool conventions_put_request(const struct key_values *list, const struct span_view *span,
			     struct strview detail);
