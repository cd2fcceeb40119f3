#include "report/html/heap/call_tree.h"

#include <errno.h>

#define NODES_KEPT 250000
#define NODES_SHOWN 6000
#define CENTRES_SHOWN 2000

static void *as_pointer(uintptr_t number)
{
	return (void *)number; /* NOLINT(performance-no-int-to-ptr): a map holds only pointers */
}

static uint32_t child_of(struct call_tree *tree, uint32_t parent, uint32_t centre)
{
	uint64_t key = (uint64_t)parent << 32 | centre;
	uint32_t node = (uintptr_t)map_get(&tree->children, key);

	if (node)
		return node;
	node = BUFFER_COUNT(&tree->nodes, struct call_node);
	if (node == NODES_KEPT) {
		tree->full = true;
		return 0;
	}
	if (!buffer_append(&tree->nodes, &(struct call_node){parent, centre},
			   sizeof(struct call_node)))
		return 0;
	tree->nodes.failed |= !map_put(&tree->children, key, as_pointer(node));
	return node;
}

uint32_t call_tree_add(struct call_tree *tree, struct strview ids, uint64_t weight)
{
	uint32_t node = 0;

	if (!tree->nodes.size && !buffer_append(&tree->nodes, NULL, sizeof(struct call_node)))
		return 0;
	for (size_t depth = ids.size / 4; depth--;) {
		uint32_t child = child_of(tree, node, event_stack_frame(ids, depth));

		if (!child)
			break;
		node = child;
	}
	BUFFER_ITEMS(&tree->nodes, struct call_node)[node].weight += weight;
	return node;
}

/* The weight below which nodes are folded, so that the rest fit the limits. */
static uint64_t least_shown(const struct call_node *nodes, size_t count)
{
	for (uint64_t least = 0;; least += least / 4 + 1) {
		struct map centres = {0};
		size_t shown = 0;

		for (size_t i = 1; i < count && shown <= NODES_SHOWN; i++) {
			if (nodes[i].weight >= least) {
				shown++;
				map_put(&centres, nodes[i].centre, &shown);
			}
		}

		bool fits = shown <= NODES_SHOWN && centres.count <= CENTRES_SHOWN;

		map_finish(&centres);
		if (fits || least > UINT64_MAX / 2)
			return fits ? least : UINT64_MAX;
	}
}

/* Its place among the cost centres that are written. 0 is MAIN's, and 1 is for what was folded. */
static uint32_t put_centre(struct map *places, uint32_t id, struct analyzer *analyzer,
			   struct json *json)
{
	uint32_t place = (uintptr_t)map_get(places, id);

	if (place)
		return place;

	struct heap_band_text text = heap_cost_centre_describe(analyzer, id);

	place = places->count + 2;
	json_begin(json, NULL, "[");
	if (text.name.size)
		json_strview(json, NULL, text.name);
	else
		json_figure(json, NULL, id);
	json_strview(json, NULL, text.module);
	json_strview(json, NULL, text.place);
	json_end(json, ']');
	return map_put(places, id, as_pointer(place)) ? place : 0;
}

int call_tree_write(struct call_tree *tree, struct analyzer *analyzer, struct json *json)
{
	struct call_node *nodes = BUFFER_ITEMS(&tree->nodes, struct call_node);
	size_t count = BUFFER_COUNT(&tree->nodes, struct call_node);
	struct map places = {0}, folds = {0};
	struct buffer shown = {0};
	uint32_t shown_count = 1;

	for (size_t i = count; i > 1; i--)
		nodes[nodes[i - 1].parent].weight += nodes[i - 1].weight;

	uint64_t least = least_shown(nodes, count);

	json_begin(json, "tree", "{");
	json_begin(json, "centres", "[");
	for (size_t i = 1; i < count; i++) {
		struct call_node *node = &nodes[i];
		const struct call_node *parent = &nodes[node->parent];
		bool folded = node->weight < least;

		if (folded && node->parent && parent->weight < least)
			node->shown_as = parent->shown_as;
		else if (folded)
			node->shown_as = (uintptr_t)map_get(&folds, node->parent);
		if (node->shown_as)
			continue;
		node->shown_as = shown_count++;

		uint32_t place = folded ? map_put(&folds, node->parent, as_pointer(node->shown_as))
					: put_centre(&places, node->centre, analyzer, json);

		packed_add(&shown, parent->shown_as);
		packed_add(&shown, place);
		shown.failed |= !place;
	}
	json_end(json, ']');
	shown.failed |= tree->nodes.failed;

	int err = json_packed_finish(json, "nodes", &shown);

	json_bool(json, "full", tree->full);
	json_end(json, '}');
	map_finish(&places);
	map_finish(&folds);
	return err;
}

void call_tree_finish(struct call_tree *tree)
{
	buffer_finish(&tree->nodes);
	map_finish(&tree->children);
}
