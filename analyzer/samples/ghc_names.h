/* Functions that GHC's own events name, by a module, a label and a place in the source. */
#pragma once

#include "analyzer/state.h"

enum key_space {
	KEYS_OF_COST_CENTRES = 1,
	KEYS_OF_INFO_TABLES,
	KEYS_OF_STRINGS,
	KEYS_OF_PLACES,
	KEYS_OF_ANNOTATIONS,
};

/* For functions_get_frame(). It is no id of our own events. */
static inline uint64_t key_in(enum key_space space, uint64_t id)
{
	return (uint64_t)space << 60 | (id >> 60 ? hash_mix(id) >> 4 : id);
}

/* An empty name leaves it unnamed, at `fields.address`. The strings in `fields` are ignored. */
void ghc_names_define(struct analyzer *analyzer, uint64_t key, struct strview name,
		      struct strview file, struct function_fields fields);

uint32_t ghc_names_add_cost_centre(struct analyzer *analyzer, uint32_t id);

/* These return a frame. */
static inline uint32_t ghc_names_cost_centre(struct analyzer *analyzer, uint32_t id)
{
	const struct buffer *centres = &analyzer->functions.centres;
	const uint32_t frame =
		id < BUFFER_COUNT(centres, uint32_t) ? BUFFER_ITEMS(centres, uint32_t)[id] : 0;

	return frame ?: ghc_names_add_cost_centre(analyzer, id);
}

uint32_t ghc_names_info_table(struct analyzer *analyzer, uint64_t address);
