/* Cost-centre stacks as a tree. Node 0 is MAIN, and a node comes after its parent. */
#pragma once

#include "report/html/part.h"

struct call_node {
	uint32_t parent, centre;
	uint64_t weight; /* its own; call_tree_write() adds its children's */
	uint32_t shown_as;
};

/* Zeroed means empty. */
struct call_tree {
	struct buffer nodes;
	struct map children; /* by parent and centre: a node's number */
	bool full;
};

/*
 * `ids` are big-endian, innermost first. Returns the stack's node or, when the tree is full, its
 * nearest caller's. Memory has run out if `nodes.failed` is set.
 */
uint32_t call_tree_add(struct call_tree *tree, struct strview ids, uint64_t weight);

/* Writes the heaviest nodes, once, and their cost centres. The others go to their callers. */
int call_tree_write(struct call_tree *tree, struct analyzer *analyzer, struct json *json);

/* The number under which a node, or the one that stands for it, was written. */
static inline uint32_t call_tree_shown_as(const struct call_tree *tree, uint32_t node)
{
	return BUFFER_ITEMS(&tree->nodes, struct call_node)[node].shown_as;
}

void call_tree_finish(struct call_tree *tree);
