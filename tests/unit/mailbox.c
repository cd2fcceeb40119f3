/* The mailbox: order, several senders, and a message that goes back and forth. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/macros.h"
#include "base/mailbox.h"
#include "base/thread.h"

#define SENDERS 4
#define MESSAGES 20000
#define ROUND_TRIPS 2000

struct letter {
	size_t sender, number;
	struct cds_lfs_node link; /* not first, so that its offset matters */
};

static MAILBOX(struct letter) there, back;

static void messages_keep_their_order_across_takes(void **state UNUSED)
{
	struct letter notes[3];

	assert_null(mailbox_take(&there));
	mailbox_send(&there, &notes[0]);
	mailbox_send(&there, &notes[1]);
	assert_ptr_equal(mailbox_take(&there), &notes[0]);
	mailbox_send(&there, &notes[2]);
	mailbox_send(&there, &notes[0]);
	assert_ptr_equal(mailbox_take(&there), &notes[1]);
	assert_ptr_equal(mailbox_take(&there), &notes[2]);
	assert_ptr_equal(mailbox_wait(&there), &notes[0]);
	assert_null(mailbox_take(&there));
}

static void send_many(void *context)
{
	static struct letter notes[SENDERS][MESSAGES];
	size_t sender = (uintptr_t)context;

	for (size_t i = 0; i < MESSAGES; i++) {
		notes[sender][i] = (struct letter){sender, i};
		mailbox_send(&there, &notes[sender][i]);
	}
}

static void each_senders_messages_arrive_once_and_in_order(void **state UNUSED)
{
	struct thread threads[SENDERS];
	size_t received[SENDERS] = {0};

	for (uintptr_t i = 0; i < SENDERS; i++)
		assert_int_equal(thread_start(&threads[i], "sender", send_many, (void *)i), 0);
	for (int i = 0; i < SENDERS * MESSAGES; i++) {
		struct letter *note = mailbox_wait(&there);

		assert_int_equal(note->number, received[note->sender]++);
	}
	for (size_t i = 0; i < SENDERS; i++)
		thread_join(&threads[i]);
	assert_null(mailbox_take(&there));
}

static void add_one_and_return(void *context UNUSED)
{
	for (size_t i = 0; i < ROUND_TRIPS; i++) {
		struct letter *note = mailbox_wait(&there);

		note->number++;
		mailbox_send(&back, note);
	}
}

/* Each side sleeps for every message, so one lost wake-up would hang this. */
static void a_sleeping_receiver_is_woken(void **state UNUSED)
{
	struct letter note = {0};
	struct thread thread;

	assert_int_equal(thread_start(&thread, "echo", add_one_and_return, NULL), 0);
	for (size_t i = 1; i <= ROUND_TRIPS; i++) {
		mailbox_send(&there, &note);
		assert_int_equal(mailbox_wait(&back)->number, i);
	}
	thread_join(&thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_keep_their_order_across_takes),
		cmocka_unit_test(each_senders_messages_arrive_once_and_in_order),
		cmocka_unit_test(a_sleeping_receiver_is_woken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
