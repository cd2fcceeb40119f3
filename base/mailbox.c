/* Selects liburcu's inline functions, so that nothing links to the library. */
#define _LGPL_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <urcu/uatomic.h>

/*
 * liburcu 0.13 writes its atomics in assembly, which ThreadSanitizer cannot see. For that build,
 * the two that its stack uses become builtins with the same ordering: a full barrier.
 */
#ifdef THREAD_SANITIZER
#undef uatomic_xchg
#undef uatomic_cmpxchg
#define uatomic_xchg(at, value) __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST)
#define uatomic_cmpxchg(at, old, value) __sync_val_compare_and_swap(at, old, value)
#endif

#include "base/clock.h"
#include "base/mailbox.h"

/* A stack, because the receiver of liburcu's queue must wait for a sender that was preempted. */
void mailbox_push(struct mailbox *box, struct cds_lfs_node *link)
{
	cds_lfs_push(&box->sent, link);
	bell_ring(&box->bell);
}

/* Moves all that was sent to `received`, which reverses it. Returns whether there was any. */
static bool receive(struct mailbox *box)
{
	struct cds_lfs_node *link = (struct cds_lfs_node *)__cds_lfs_pop_all(&box->sent);

	for (struct cds_lfs_node *older; link; link = older) {
		older = link->next;
		link->next = box->received;
		box->received = link;
	}
	return box->received;
}

void *mailbox_pop(struct mailbox *box, size_t link_offset, bool wait)
{
	while (!box->received && !receive(box)) {
		if (!wait)
			return NULL;
		bell_wait(&box->bell, TIME_NEVER);
	}

	struct cds_lfs_node *link = box->received;

	box->received = link->next;
	return (char *)link - link_offset;
}
