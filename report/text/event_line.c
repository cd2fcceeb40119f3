#include "report/text/event_line.h"

#include "analyzer/observer.h"
#include "base/digits.h"
#include "base/text.h"
#include "base/units.h"
#include "eventlog/attributes.h"
#include "report/text/describe.h"
#include "report/text/event_wording.h"

#define FIRST_MESSAGE_TAG 0x50
#define NAME_IN(names, number) ((number) < ARRAY_SIZE(names) ? (names)[number] : NULL)

static const char *const stop_statuses[] = {
	[STOP_HEAP_OVERFLOW] = "heap overflow",
	[STOP_STACK_OVERFLOW] = "stack overflow",
	[STOP_YIELD] = "thread yielding",
	[STOP_BLOCKED] = "thread blocked",
	[STOP_FINISHED] = "thread finished",
	[STOP_FOREIGN_CALL] = "making a foreign call",
	[STOP_MVAR] = "blocked on an MVar",
	[STOP_BLACK_HOLE] = "blocked on a black hole",
	[STOP_READ] = "blocked on I/O read",
	[STOP_WRITE] = "blocked on I/O write",
	[STOP_DELAY] = "blocked on threadDelay",
	[STOP_STM] = "blocked in STM retry",
	[13] = "blocked on asyncDoProc",
	[16] = "blocked in a foreign call",
	[17] = "blocked in a foreign call",
	[STOP_THROW_TO] = "blocked in throwTo",
	[19] = "thread migrating",
	[STOP_READ_MVAR] = "blocked reading an MVar",
	[21] = "blocked on I/O completion",
};

static const char *const capset_kinds[] = {"CapsetUnknown", "CapsetCustom", "CapsetOsProcess",
					   "CapsetClockDomain"};

static const char *const breakdowns[] = {
	NULL,       "cost centre", "module",       "closure description", "type description",
	"retainer", "biography",   "closure type", "info table",          "era",
};

static const char *const message_tags[] = {
	"Ready",   "NewPE", "PETIDS", "Finish", "FailPE",    "RFork",  "Connect",
	"DataMes", "Head",  "Constr", "Part",   "Terminate", "Packet",
};

static const char *const loss_causes[] = {
	[LOSS_RING_FULL] = "a ring was full",
	[LOSS_BACKLOG] = "events came too fast",
	[LOSS_DAMAGE] = "damage",
	[LOSS_CUT] = "cut short",
	[LOSS_JOINED] = "logging starts here",
	[LOSS_RECORDING] = "the recording fell behind",
	[LOSS_RESTART] = "the program was restarted",
	[LOSS_PAUSED] = "tracing is paused",
	[LOSS_RESUMED] = "tracing is resumed",
};

static const char *const thread_states[] = {
	[THREAD_RUNNING] = "running",   [THREAD_RUNNABLE] = "runnable",
	[THREAD_BLOCKED] = "blocked",   [THREAD_FOREIGN] = "in a foreign call",
	[THREAD_FINISHED] = "finished", [THREAD_UNKNOWN] = "in an unknown state",
};

static char *put_hex(char *out, uint64_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 0xf];
	return out;
}

static char *put_name(char *out, const char *name, uint64_t number)
{
	return name ? stpcpy(out, name) : put_number(PUT(out, "unknown "), number);
}

static NOINLINE char *put_escaped(char *out, struct strview text)
{
	char copy[EVENT_PAYLOAD_MAX + 1];
	size_t size = min_u64(text.size, EVENT_PAYLOAD_MAX);

	*(char *)mempcpy(copy, text.bytes, size) = '\0';
	for (const char *at = copy;; at++) {
		text_fit(out, EVENT_LINE_MAX, at, SIZE_MAX);
		out += strlen(out);
		at += strlen(at);
		if (at == copy + size)
			return out;
		out = PUT(out, "\\x00");
	}
}

/* Copies a word at a time, and starts again if a byte was not printable ASCII. */
static ALWAYS_INLINE char *put_text(char *out, struct strview text)
{
	uint64_t odd = 0;

	for (size_t at = 0; at < text.size; at += 8) {
		uint64_t word = le64toh(load_word(text.bytes + at));
		uint64_t flags = word | (word + EACH_BYTE(1)) | (word - EACH_BYTE(' '));

		memcpy(out + at, text.bytes + at, 8);
		odd |= flags << 8 * (8 - min_u64(text.size - at, 8));
	}
	return unlikely(odd & EACH_BYTE(0x80)) ? put_escaped(out, text) : out + text.size;
}

static char *put_stop_status(char *out, const struct event *event)
{
	const uint16_t status = as_stop_thread(event).status;
	const uint32_t detail = as_stop_thread(event).detail;

	if (status == STOP_BLACK_HOLE && EVENT_HAS(event, stop_thread, detail))
		return put_number(PUT(out, "blocked on black hole owned by thread "), detail);
	if (status == STOP_STACK_OVERFLOW && EVENT_HAS(event, stop_thread, detail))
		return put_number(PUT(out, "stack overflow, size "), detail);
	return put_name(out, NAME_IN(stop_statuses, status), status);
}

static char *put_arguments(char *out, struct strview rest)
{
	while (rest.size) {
		struct strview argument = strview_take_string(&rest);
		size_t from = 0;

		*out++ = '"';
		for (size_t at = 0; at < argument.size; at++) {
			if (argument.bytes[at] != '"' && argument.bytes[at] != '\\')
				continue;
			out = put_text(out, (struct strview){argument.bytes + from, at - from});
			*out++ = '\\';
			from = at;
		}
		out = put_text(out, (struct strview){argument.bytes + from, argument.size - from});
		out = stpcpy(out, rest.size ? "\"," : "\"");
	}
	return out;
}

static char *put_filters(char *out, struct strview rest)
{
	for (const char *lead = " filtered by "; rest.size;) {
		struct strview filter = strview_take_string(&rest);

		if (filter.size) {
			out = PUT(put_text(stpcpy(out, lead), filter), ", ");
			lead = "";
		}
	}
	return out;
}

static char *put_frames(char *out, const uint8_t *at, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		out = put_number(i ? PUT(out, ", ") : out, load_be32(at + 4 * i));
	return out;
}

static char *put_census(char *out, const struct event *event)
{
	struct nonmoving_census_fields census;

	if (!event_read_census(event, &census))
		return PUT(out, "?");
	out = put_number(PUT(put_number(out, census.block_bytes), ": "), census.active);
	out = put_number(PUT(out, " active segments, "), census.filled);
	out = put_number(PUT(out, " filled segments, "), census.live);
	return PUT(out, " live blocks");
}

static char *put_waker(char *out, struct native_state_fields change)
{
	if (change.stop_status == STOP_READ || change.stop_status == STOP_DELAY)
		return stpcpy(out, change.stop_status == STOP_READ ? ", woken by a device"
								   : ", woken by a timer");
	if (!change.waker)
		return out;
	out = put_number(PUT(out, ", woken by thread "), change.waker);
	return change.waker_name.size ? PUT(put_text(PUT(out, " ("), change.waker_name), ")") : out;
}

static char *put_site(char *out, uint32_t number, const struct analyzer *analyzer)
{
	const struct site_view *site = analyzer ? analyzer_find_site(analyzer, number) : NULL;

	if (!site)
		return PUT(put_number(PUT(out, "(site "), number), ")");
	out = put_text(out, site->name);
	return site->category.size ? PUT(put_text(PUT(out, " ["), site->category), "]") : out;
}

static struct strview text_at(const struct event *event, const struct event_phrase *phrase)
{
	return (struct strview){(const char *)event->payload + phrase->at,
				event->size - phrase->at};
}

static NOINLINE char *put_rare_field(char *out, const struct event_phrase *phrase,
				     const struct event *event, const struct event_names *names)
{
	struct strview rest = text_at(event, phrase);

	for (size_t i = 0; i < phrase->nth; i++)
		strview_take_string(&rest);

	const uint8_t *at = (const uint8_t *)rest.bytes;

	switch (phrase->style) {
	case STYLE_U8:
		return put_number(out, *at);
	case STYLE_I64:
		return put_signed(out, (int64_t)load_be64(at));
	case STYLE_COUNTER:
		return stpcpy(out,
			      units_plain_decimal(as_counter(event).value, as_counter(event).places)
				      .text);
	case STYLE_HEX:
		return put_hex(out, load_be64(at));
	case STYLE_LINE:
		rest.size -= rest.size && at[rest.size - 1] == '\n';
		return put_text(out, rest);
	case STYLE_STRING:
		return put_text(out, strview_take_string(&rest));
	case STYLE_INTERNED:
		if (rest.size < 4)
			return PUT(out, "?");
		rest.size -= 4;
		return put_number(PUT(put_text(out, rest), "\" with id "),
				  load_be32(at + rest.size));
	case STYLE_BINARY:
		for (size_t i = 0; i < rest.size; i++)
			*out++ = (char)(at[i] >= ' ' && at[i] <= '~' ? at[i] : '.');
		return out;
	case STYLE_ARGUMENTS:
		return put_arguments(out, rest);
	case STYLE_FILTERS:
		return put_filters(out, rest);
	case STYLE_STACK:
		return put_frames(out, at + 1, min_u64(at[0], (rest.size - 1) / 4));
	case STYLE_FRAMES:
		return put_frames(out, at, rest.size / 4);
	case STYLE_ATTRIBUTE:
		return put_text(
			out,
			attribute_of_event(as_attribute(event), rest, &(struct units){""}).value);
	case STYLE_CAF:
		return rest.size && *at & 1 ? PUT(out, " CAF") : out;
	case STYLE_TICKY_TABLE:
		return put_hex(out, rest.size >= 8 ? load_be64(at) : 0);
	case STYLE_CENSUS:
		return put_census(out, event);
	case STYLE_CAPSET_KIND:
		return put_name(out, NAME_IN(capset_kinds, load_be16(at)), load_be16(at));
	case STYLE_BREAKDOWN:
		return put_name(out, NAME_IN(breakdowns, load_be32(at)), load_be32(at));
	case STYLE_MESSAGE_TAG:
		return put_name(out, NAME_IN(message_tags, (size_t)*at - FIRST_MESSAGE_TAG), *at);
	case STYLE_NATIVE_WAIT:
		return put_name(out, describe_reason(wait_reason_of(*at)), *at);
	case STYLE_THREAD_STATE:
		return put_name(out, NAME_IN(thread_states, *at), *at);
	case STYLE_WAKER:
		return put_waker(out, as_native_state(event));
	case STYLE_LOSS_CAUSE:
		return put_name(out, NAME_IN(loss_causes, load_be16(at)), load_be16(at));
	default:
		return put_site(out, load_be32(at), names->analyzer);
	}
}

static char *put_description(char *out, const struct declaration *declaration)
{
	return put_escaped(
		out, (struct strview){declaration->description, declaration->description_size});
}

static NOINLINE char *put_unknown(char *out, uint16_t type, const struct format *format)
{
	struct declaration declaration;

	for (size_t at = 0; format && format_next_declaration(format, &at, &declaration);) {
		if (declaration.type == type)
			return put_description(out, &declaration);
	}
	return put_number(PUT(out, "Unknown event type "), type);
}

char *event_line_head(char *out, const struct event *event)
{
	out = put_number(out, event->time_ns);
	if (event->cap < 10) {
		PUT(out, ": cap 0: ")[-3] = (char)('0' + event->cap);
		return out + strlen(": cap 0: ");
	}
	if (event->cap != CAP_NONE)
		out = put_small(PUT(out, ": cap "), event->cap);
	return PUT(out, ": ");
}

char *event_line_text(char *out, const struct event *event, const struct event_names *names)
{
	const struct event_phrase *phrase = event_wording(event->type);
	const size_t size = event->size;

	if (unlikely(!phrase))
		return put_unknown(out, event->type, names->format);
	for (;; phrase++) {
		const uint8_t *at = event->payload + phrase->at;
		const enum phrase_style style = phrase->style;
		const bool is_missing = (size_t)phrase->at + phrase->width > size;

		out = (char *)memcpy(out, phrase->words, PHRASE_WORDS) + phrase->length;
		if (style == STYLE_END || (style == STYLE_LATER && is_missing))
			return out;
		if (unlikely(is_missing))
			*out++ = '?';
		else if (style == STYLE_U32)
			out = put_number(out, load_be32(at));
		else if (style == STYLE_TEXT)
			out = put_text(out, text_at(event, phrase));
		else if (style == STYLE_U16)
			out = put_small(out, load_be16(at));
		else if (style == STYLE_STOP_STATUS)
			out = put_stop_status(out, event);
		else if (style == STYLE_U64 || style == STYLE_LATER)
			out = put_number(style == STYLE_U64 ? out : PUT(out, ", "), load_be64(at));
		else
			out = put_rare_field(out, phrase, event, names);
	}
}

char *event_line_declaration(char *out, const struct declaration *declaration)
{
	out = put_description(PUT(put_number(out, declaration->type), ": "), declaration);
	if (declaration->size == FORMAT_VARIABLE)
		return PUT(out, " (size variable)");
	return PUT(put_number(PUT(out, " (size "), declaration->size), ")");
}
