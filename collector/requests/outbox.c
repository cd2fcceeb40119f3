#include "collector/requests/outbox.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

#define NAME_HOLD_NS (50 * NS_PER_MS) /* a slower request is taken to have been found */
#define INSIDE_HOLD_NS (5 * NS_PER_MS)
#define IDLE_BYTES (64 * 1024)

static void *check(struct outbox *outbox, const void *allocated)
{
	if (unlikely(!allocated))
		outbox->err = -ENOMEM;
	return (void *)allocated;
}

struct outgoing *outbox_add(struct outbox *outbox, uint16_t type, uint64_t time_ns)
{
	struct outgoing *event = check(outbox, buffer_reserve(&outbox->events, sizeof(*event)));

	if (!event)
		return NULL;
	outbox->events.size += sizeof(*event);
	event->time_ns = time_ns;
	event->type = type;
	event->may_be_inside = false;
	event->name = NULL;
	event->unnamed = NULL;
	event->detail = NULL;
	return event;
}

static bool is_command(struct strview word)
{
	for (size_t i = 0; i < word.size; i++) {
		const char letter = word.bytes[i];

		if ((letter < 'A' || letter > 'Z') && letter != '.' && letter != '_' &&
		    letter != '-')
			return false;
	}
	return word.size;
}

/* Returns false if a new route would change the name. */
static bool make_name(struct outbox *outbox, unsigned flags, struct route route, bool learn,
		      struct name_text *text)
{
	if ((flags & NOTE_PROTOCOL) == PROTOCOL_HTTP)
		return route_name(&outbox->names->routes, route, learn, text);
	text->size = 0;
	name_text_add(text, route.line.bytes, route.line.size);
	return true;
}

static struct strview copy_to(char **at, struct strview text)
{
	const struct strview copy = {*at, text.size};

	*at = text.size ? mempcpy(*at, text.bytes, text.size) : *at;
	return copy;
}

void outbox_name(struct outbox *outbox, struct outgoing *begin, unsigned flags, struct route route)
{
	struct name_text text;

	if (likely(make_name(outbox, flags, route, false, &text)) &&
	    likely(begin->name = request_names_find(outbox->names, flags, &text)))
		return;

	struct unnamed *unnamed = begin->unnamed =
		check(outbox, malloc(sizeof(*unnamed) + route.host.size + route.line.size +
				     STRVIEW_PADDING));

	if (!unnamed)
		return;

	char *at = (char *)(unnamed + 1);

	unnamed->flags = flags;
	unnamed->route.is_cut = route.is_cut;
	unnamed->route.host = copy_to(&at, route.host);
	unnamed->route.line = copy_to(&at, route.line);
	memset(at, 0, STRVIEW_PADDING);
}

void outbox_settle(struct outbox *outbox, struct outgoing *begin, bool is_found)
{
	const struct unnamed *unnamed = begin->unnamed;
	struct name_text text;

	if (!unnamed)
		return;
	text.size = 0;
	if ((unnamed->flags & NOTE_PROTOCOL) != PROTOCOL_HTTP &&
	    !(is_found && is_command(unnamed->route.line)))
		NAME_TEXT_ADD(&text, "(unknown command)");
	else if (is_found)
		make_name(outbox, unnamed->flags, unnamed->route, true, &text);
	else
		route_name_missing(unnamed->route, &text);
	begin->name = check(outbox, request_names_add(outbox->names, unnamed->flags, &text));
	free(begin->unnamed);
	begin->unnamed = NULL;
}

static int send_begin(const struct outgoing *event, struct stream *stream, bool *defined)
{
	struct request_begin_fields begin = event->begin;
	char strings[REQUEST_NAME_MAX + 32];
	int err = 0;

	if (!event->name)
		return 0;
	begin.site = event->name->site % SITE_LIMIT;
	begin.detail = event->detail ? strview_of(event->detail) : (struct strview){0};
	if (unlikely(!defined[begin.site]))
		err = stream_add(
			stream, event->time_ns,
			PAYLOAD(site, begin.site, 0, request_name_strings(event->name, strings)));
	defined[begin.site] = true;
	return err ? err : stream_add(stream, event->time_ns, payload_of_request_begin(begin));
}

static int send_event(const struct outgoing *event, struct stream *stream, bool *defined)
{
	if (event->type == EVENT_REQUEST_BEGIN)
		return send_begin(event, stream, defined);
	if (event->type == EVENT_REQUEST_END)
		return stream_add(stream, event->time_ns, payload_of_request_end(event->end));
	return stream_add(stream, event->time_ns, payload_of_request_trace(event->trace));
}

uint64_t outbox_flush(struct outbox *outbox, struct stream *stream, bool *defined, uint64_t read_ns)
{
	uint64_t held_ns = TIME_NEVER;
	size_t sent = 0;

	buffer_for_each (struct outgoing, event, &outbox->events) {
		const uint64_t hold_ns = event->unnamed         ? NAME_HOLD_NS
					 : event->may_be_inside ? INSIDE_HOLD_NS
								: 0;

		if (hold_ns && read_ns < event->time_ns + hold_ns) {
			held_ns = event->time_ns;
			break;
		}
		outbox_settle(outbox, event, true);
		outbox->err = outbox->err ?: send_event(event, stream, defined);
		free(event->detail);
		sent++;
	}
	outbox->first += sent;
	buffer_drop_front(&outbox->events, sent * sizeof(struct outgoing));
	if (!sent)
		buffer_trim(&outbox->events, IDLE_BYTES);
	return held_ns;
}

void outbox_finish(struct outbox *outbox)
{
	buffer_for_each (struct outgoing, event, &outbox->events) {
		free(event->unnamed);
		free(event->detail);
	}
	buffer_finish(&outbox->events);
}
