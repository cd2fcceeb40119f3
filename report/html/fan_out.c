#include "report/html/fan_out.h"

#define UNWRAP(...) __VA_ARGS__

#define DEFINE_CALL(function, set, arguments, ...)                                                 \
	static void function(void *context, uint64_t now_ns, __VA_ARGS__)                          \
	{                                                                                          \
		const struct observers *observers = context;                                       \
		for (unsigned rest = observers->set; rest; rest &= rest - 1) {                     \
			const struct observer *one = &observers->all[__builtin_ctz(rest)];         \
			one->function(one->context, now_ns, UNWRAP arguments);                     \
		}                                                                                  \
	}
#define DEFINE_PART_CALL(function, ...) DEFINE_CALL(function, function, __VA_ARGS__)

DEFINE_CALL(event, event[min_u64(next->type, OBSERVED_TYPES - 1)], (next), const struct event *next)
FOR_EACH_PART_CALL(DEFINE_PART_CALL)

#define ADD_TO_SET(function, ...) observers->function |= observer->function ? bit : 0;

void observers_add(struct observers *observers, const struct page_part *part, void *state,
		   const struct page_opts *opts)
{
	uint16_t bit = 1 << observers->count;
	struct observer *observer = &observers->all[observers->count++];

	*observer = part->observer;
	observer->context = state;
	for (uint16_t type = 0; observer->event && type < OBSERVED_TYPES; type++)
		observers->event[type] |= !part->wants || part->wants(opts, type) ? bit : 0;
	FOR_EACH_PART_CALL(ADD_TO_SET)
}

#define JOIN(function, ...) .function = (function),

struct observer observers_join(struct observers *observers)
{
	return (struct observer){observers, event, FOR_EACH_PART_CALL(JOIN)};
}
