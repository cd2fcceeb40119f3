#include "cli/export/conventions.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/parse.h"
#include "base/protobuf.h"
#include "cli/export/otlp.h"

#define NAME_BYTES_MAX 512

static struct strview take_front(struct strview *text, size_t size)
{
	const struct strview front = {text->bytes, min_u64(size, text->size)};

	if (front.size)
		*text = (struct strview){text->bytes + front.size, text->size - front.size};
	return front;
}

/* Leaves the `end` at the front of the text. */
static struct strview take_up_to(struct strview *text, char end)
{
	const char *found = text->size ? memchr(text->bytes, end, text->size) : NULL;

	return take_front(text, found ? (size_t)(found - text->bytes) : text->size);
}

static struct strview take_word(struct strview *text)
{
	const struct strview word = take_up_to(text, ' ');

	take_front(text, 1);
	return word;
}

/* `words` has a space between each two. */
static bool is_among(struct strview word, const char *words)
{
	for (struct strview rest = strview_of(words); rest.size;) {
		const struct strview next = take_word(&rest);

		if (next.size == word.size && !strncasecmp(next.bytes, word.bytes, word.size))
			return true;
	}
	return false;
}

static void put_name(const struct key_values *list, struct strview first, struct strview second)
{
	char name[NAME_BYTES_MAX];
	char *end = mempcpy(name, first.bytes, min_u64(first.size, sizeof(name) - 1));

	if (second.size) {
		*end++ = ' ';
		end = mempcpy(end, second.bytes, min_u64(second.size, name + sizeof(name) - end));
	}
	protobuf_put_text(list->out, OTLP_SPAN_NAME, (struct strview){name, end - name});
}

static void put_server(const struct key_values *list, struct strview host)
{
	const char *colon = host.size ? memrchr(host.bytes, ':', host.size) : NULL;
	uint64_t port;

	if (colon &&
	    !parse_count(
		    units_format("%.*s", (int)(host.bytes + host.size - colon - 1), colon + 1).text,
		    &port)) {
		key_values_put_int(list, "server.port", port);
		host.size = colon - host.bytes;
	}
	if (host.size > 2 && *host.bytes == '[')
		host = (struct strview){host.bytes + 1, host.size - 2};
	key_values_put_text(list, "server.address", host);
}

/* The label is "METHOD /route", or "METHOD host/route" for a request that was made. */
static void put_http(const struct key_values *list, const struct span_view *span,
		     struct strview detail)
{
	struct strview route = span->label->text;
	const struct strview method = take_word(&route);
	const bool is_known =
		is_among(method, "GET POST PUT DELETE HEAD PATCH OPTIONS CONNECT TRACE QUERY");
	const bool is_made = span->request->flags & REQUEST_MADE;
	const struct strview host = take_up_to(&route, '/');

	put_name(list, is_known ? method : strview_of("HTTP"), route);
	key_values_put_text(list, "http.request.method", is_known ? method : strview_of("_OTHER"));
	if (!is_known && method.size && *method.bytes != '(' && !is_among(method, "OTHER"))
		key_values_put_text(list, "http.request.method_original", method);
	key_values_put_text(list, is_made ? "url.template" : "http.route", route);
	if (is_made && route.size)
		put_server(list, host);
	if (detail.size) {
		take_word(&detail);
		key_values_put_text(list, "url.path", take_up_to(&detail, '?'));
		take_front(&detail, 1);
		key_values_put_text(list, "url.query", detail);
	} else if (!memchr(route.bytes, '{', route.size) &&
		   !memmem(route.bytes, route.size, "...", 3)) {
		key_values_put_text(list, "url.path", route);
	}
	if (span->request->flags & REQUEST_HAS_STATUS)
		key_values_put_int(list, "http.response.status_code", span->request->status);
}

/* The first table that the query names, or nothing. */
static struct strview find_table(struct strview query)
{
	while (query.size) {
		if (!is_among(take_word(&query), "FROM INTO UPDATE"))
			continue;

		size_t size = 0;

		while (size < query.size && !strchr(" (),;?", query.bytes[size]))
			size++;
		if (size)
			return take_front(&query, size);
	}
	return (struct strview){0};
}

static void put_query(const struct key_values *list, struct strview query, struct strview detail)
{
	struct strview rest = query;
	const bool is_sql = query.size && isalpha((uint8_t)*query.bytes);

	put_name(list, is_sql ? take_word(&rest) : strview_of("postgresql"), find_table(query));
	key_values_put_text(list, "db.system.name", strview_of("postgresql"));
	key_values_put_text(list, "db.query.text", detail.size ? detail : query);
}

static void put_command(const struct key_values *list, struct strview command)
{
	const bool is_known = command.size && *command.bytes != '(';

	put_name(list, is_known ? command : strview_of("redis"), (struct strview){0});
	key_values_put_text(list, "db.system.name", strview_of("redis"));
	if (is_known)
		key_values_put_text(list, "db.operation.name", command);
}

static void put_process(const struct key_values *list, const struct span_view *span,
			struct strview detail)
{
	struct strview words = span->label->text;

	protobuf_put_text(list->out, OTLP_SPAN_NAME, words);
	if (words.size && *words.bytes != '(')
		key_values_put_text(list, "process.executable.name", take_word(&words));
	key_values_put_text(list, "process.command_line", detail);
	if (span->request->flags & REQUEST_HAS_STATUS)
		key_values_put_int(list, "process.exit.code", span->request->status);
}

bool conventions_put_request(const struct key_values *list, const struct span_view *span,
			     struct strview detail)
{
	const struct request_facts *request = span->request;
	struct strview category = span->label->category;
	const struct strview protocol = take_word(&category);
	const bool is_http = is_among(protocol, "http"),
		   is_client = request->flags & (REQUEST_MADE | REQUEST_IS_PROCESS);
	const bool is_status_bad = request->status >= (!is_http ? 1 : is_client ? 400 : 500);

	protobuf_put_number(list->out, OTLP_SPAN_KIND,
			    is_client ? OTLP_KIND_CLIENT : OTLP_KIND_SERVER);
	if (is_http)
		put_http(list, span, detail);
	else if (is_among(protocol, "postgresql"))
		put_query(list, span->label->text, detail);
	else if (is_among(protocol, "redis"))
		put_command(list, span->label->text);
	else if (request->flags & REQUEST_IS_PROCESS)
		put_process(list, span, detail);
	else
		protobuf_put_text(list->out, OTLP_SPAN_NAME, span->label->text);
	if (request->flags & REQUEST_CUT_OFF)
		key_values_put_text(list, "evtap.end", strview_of("cut off"));

	const bool is_error = span->has_failed || (is_http && is_status_bad);

	if (is_error)
		key_values_put_text(list, "error.type",
				    strview_of(is_status_bad
						       ? units_format("%u", request->status).text
						       : "_OTHER"));
	return is_error;
}
