/* A ring of links that live inside their items, through a head that is no item. */
#pragma once

#include <stdbool.h>

struct link {
	struct link *previous, *next;
};

static inline void list_init(struct link *head)
{
	head->previous = head->next = head;
}

static inline bool list_is_empty(const struct link *head)
{
	return head->next == head;
}

static inline void list_append(struct link *head, struct link *link)
{
	link->previous = head->previous;
	link->next = head;
	head->previous->next = link;
	head->previous = link;
}

static inline void list_remove(struct link *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
}
