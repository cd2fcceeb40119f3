/*
 * Passes messages from any threads to one receiver, in the order in which they were sent. Sending
 * takes no lock, allocates nothing and never waits. A zeroed mailbox is empty.
 *
 * A message is a struct with a member `struct cds_lfs_node link`. Sending it hands it over, with
 * all that it points to: the receiver sees everything that the sender wrote before.
 */
#pragma once

#include <stddef.h>

/* An empty stack's head is NULL, and liburcu takes the address of that head's first member. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("null"))), apply_to = function)
#endif
#include <urcu/lfstack.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "base/bell.h"

struct mailbox {
	struct __cds_lfs_stack sent;   /* newest first */
	struct cds_lfs_node *received; /* oldest first; only the receiver uses it */
	struct bell bell;              /* rung for each message */
};

/* The type of a mailbox for messages of `type`. The pointer only carries that type. */
#define MAILBOX(type)                                                                              \
	union {                                                                                    \
		struct mailbox box;                                                                \
		__typeof__(type) *typed;                                                           \
	}

#define mailbox_send(mailbox, message)                                                             \
	mailbox_push(                                                                              \
		&(mailbox)->box, &(__typeof__((mailbox)->typed)) { message } -> link)

/* Both return the oldest message. If there is none, the first returns NULL and the second waits. */
#define mailbox_take(mailbox) MAILBOX_POP(mailbox, false)
#define mailbox_wait(mailbox) MAILBOX_POP(mailbox, true)

#define MAILBOX_POP(mailbox, wait)                                                                 \
	((__typeof__((mailbox)->typed))mailbox_pop(                                                \
		&(mailbox)->box, offsetof(__typeof__(*(mailbox)->typed), link), wait))

void mailbox_push(struct mailbox *box, struct cds_lfs_node *link);
void *mailbox_pop(struct mailbox *box, size_t link_offset, bool wait);
