#include "analyzer/spans/lookahead.h"

#define LEAD_EVENTS 192

void lookahead_init(struct lookahead *ahead, struct analyzer *analyzer,
		    const struct event_batch *batch)
{
	*ahead = (struct lookahead){(const void *)batch->bytes, event_batch_end(batch),
				    analyzer->syntax.start};
	for (size_t i = 0; i < LEAD_EVENTS; i++)
		lookahead_step(ahead, analyzer);
}

static void fetch_labels(struct lookahead *ahead, struct analyzer *analyzer)
{
	for (size_t i = 0; i < ahead->name_count; i++) {
		const uint64_t short_hash = ahead->names[i].short_hash;
		void *label = map_get(&analyzer->labels.by_hash, ahead->names[i].hash);

		if (!label)
			continue;
		label_prefetch(label);
		*labels_recent_slot(analyzer, short_hash) = (struct map_slot){short_hash, label};
	}
}

void lookahead_take_group(struct lookahead *ahead, struct analyzer *analyzer)
{
	const size_t prefix_size = ahead->prefix.text.size;
	size_t count = 0;

	fetch_labels(ahead, analyzer);
	for (size_t i = 0; i < LOOKAHEAD_GROUP; i++) {
		struct strview name = as_user_message(ahead->starts[i]).text;
		uint64_t subscript;

		if (unlikely(name.size < prefix_size))
			continue;
		name = (struct strview){name.bytes + prefix_size, name.size - prefix_size};
		if (span_text_may_have_subscript(name))
			name = span_text_split(name, &subscript);

		const uint64_t hash = name_hash(name, (struct strview){0});
		const uint64_t short_hash =
			is_short_name(name) ? short_name_hash(short_name_of(name)) : hash;

		__builtin_prefetch(map_home(&analyzer->labels.by_hash, hash));
		ahead->names[count].short_hash = short_hash;
		ahead->names[count].hash = hash;
		count += labels_recent_slot(analyzer, short_hash)->key != short_hash;
	}
	ahead->name_count = count;
	ahead->start_count = 0;
}
