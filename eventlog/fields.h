/*
 * Turns the schema into typed accessors. Include eventlog/event.h, of which this is a part.
 *
 * Each type of event, such as stop_thread, gets `struct stop_thread_fields` in the machine's byte
 * order, and as_stop_thread() to read it. Only the fields that the caller uses are loaded.
 */
#pragma once

/* For each kind of field: its C type, its bytes, and whether an event must have it. */
#define KIND_U8 uint8_t, 1, true
#define KIND_U16 uint16_t, 2, true
#define KIND_U32 uint32_t, 4, true
#define KIND_U64 uint64_t, 8, true
#define KIND_I64 int64_t, 8, true
#define KIND_TIME uint64_t, 8, true
#define KIND_THREAD uint32_t, 4, true
#define KIND_TID uint32_t, 4, true
#define KIND_SITE uint32_t, 4, true
#define KIND_OPT_U8 uint8_t, 1, false
#define KIND_OPT_U16 uint16_t, 2, false
#define KIND_OPT_U32 uint32_t, 4, false
#define KIND_OPT_U64 uint64_t, 8, false
#define KIND_TEXT struct strview, 0, false
#define KIND_STRINGS struct strview, 0, false

#define KIND_PICK_(pick, ...) pick(__VA_ARGS__)
#define KIND_TYPE_(type, bytes, required) type
#define KIND_BYTES_(type, bytes, required) (bytes)
#define KIND_REQUIRED_(type, bytes, required) (required)
#define KIND_TYPE(kind) KIND_PICK_(KIND_TYPE_, KIND_##kind)
#define KIND_BYTES(kind) KIND_PICK_(KIND_BYTES_, KIND_##kind)
#define KIND_REQUIRED(kind) KIND_PICK_(KIND_REQUIRED_, KIND_##kind)

/* An event's type and fields, ready to be written. Make one with PAYLOAD(). */
struct payload {
	uint16_t type;
	uint16_t head_size;
	uint8_t head[EVENT_OVERREAD]; /* the numbers */
	struct strview text;
};

#define PAYLOAD(name, ...) payload_of_##name((struct name##_fields){__VA_ARGS__})

/* Whether the event is long enough for one of its optional fields. */
#define EVENT_HAS(event, name, field)                                                              \
	((event)->size >=                                                                          \
	 offsetof(struct name##_layout, field) + sizeof(((struct name##_layout *)0)->field))

/* By type: the bytes of the fields that are not optional. */
extern const uint8_t event_least_sizes[EVENT_TYPES];

/* The one size check. The fields of an event that fails it can be read, but mean nothing. */
static inline bool event_is_whole(const struct event *event)
{
	return event->type >= EVENT_TYPES || event->size >= event_least_sizes[event->type];
}

static inline size_t payload_size(const struct payload *payload)
{
	return min_u64(payload->head_size + payload->text.size, EVENT_PAYLOAD_MAX);
}

/* Writes payload_size() bytes, and returns their end. */
uint8_t *payload_store(uint8_t *at, const struct payload *payload);

static ALWAYS_INLINE void field_load(void *field, const struct event *event, size_t at,
				     size_t bytes, bool required)
{
	const uint8_t *from = event->payload + at;

	if (!bytes)
		*(struct strview *)field = (struct strview){
			(const char *)from, event->size > at ? event->size - at : 0};
	else if (!required && event->size < at + bytes)
		memset(field, 0, bytes);
	else if (bytes == 1)
		*(uint8_t *)field = *from;
	else if (bytes == 2)
		*(uint16_t *)field = load_be16(from);
	else if (bytes == 4)
		*(uint32_t *)field = load_be32(from);
	else
		*(uint64_t *)field = load_be64(from);
}

static ALWAYS_INLINE void field_store(struct payload *payload, const void *field, size_t bytes)
{
	uint8_t *at = payload->head + payload->head_size;

	if (!bytes)
		payload->text = *(const struct strview *)field;
	else if (bytes == 1)
		*at = *(const uint8_t *)field;
	else if (bytes == 2)
		store_be16(at, *(const uint16_t *)field);
	else if (bytes == 4)
		store_be32(at, *(const uint32_t *)field);
	else
		store_be64(at, *(const uint64_t *)field);
	payload->head_size += bytes;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations and statements */
#define FIELD_MEMBER_(kind, name) KIND_TYPE(kind) name;
#define EVENT_FIELDS_(NAME, name, number, description, wording, members)                           \
	struct name##_fields {                                                                     \
		members                                                                            \
	};
EVENT_SCHEMA(EVENT_FIELDS_, FIELD_MEMBER_)

#define FIELD_BYTES_(kind, name) uint8_t name[KIND_BYTES(kind)];
#define EVENT_LAYOUT_(NAME, name, number, description, wording, members)                           \
	struct name##_layout {                                                                     \
		members                                                                            \
	};
EVENT_SCHEMA(EVENT_LAYOUT_, FIELD_BYTES_)

#define FIELD_LOAD_(kind, name)                                                                    \
	field_load(&fields.name, event, at, KIND_BYTES(kind), KIND_REQUIRED(kind));                \
	at += KIND_BYTES(kind);
#define EVENT_READER_(NAME, name, number, description, wording, loads)                             \
	static ALWAYS_INLINE struct name##_fields as_##name(const struct event *event UNUSED)      \
	{                                                                                          \
		struct name##_fields fields = {};                                                  \
		size_t at UNUSED = 0;                                                              \
		loads return fields;                                                               \
	}
EVENT_SCHEMA(EVENT_READER_, FIELD_LOAD_)

#define FIELD_STORE_(kind, name) field_store(&payload, &fields.name, KIND_BYTES(kind));
#define EVENT_WRITER_(NAME, name, number, description, wording, stores)                            \
	static ALWAYS_INLINE struct payload payload_of_##name(struct name##_fields fields UNUSED)  \
	{                                                                                          \
		struct payload payload = {EVENT_##NAME};                                           \
		stores return payload;                                                             \
	}
EVENT_SCHEMA(EVENT_WRITER_, FIELD_STORE_)
/* NOLINTEND(bugprone-macro-parentheses) */
