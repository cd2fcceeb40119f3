#include "collector/read_ahead.h"

#include <errno.h>
#include <stdlib.h>

#include "base/thread.h"

/* After the first round, a side that waits is woken only once it has half of these to work on. */
#define BATCHES 32

struct read_ahead {
	batch_filler *fill;
	void *context;
	struct thread thread;
	struct event_batch batches[BATCHES];

	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	size_t filled, released;
	bool lent; /* the batch after those released is with the caller */
	bool stopping;
	int result; /* the filler's last; 1 while it goes on */
};

static void fill_batches(void *context)
{
	struct read_ahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (ahead->result > 0 && !ahead->stopping) {
		if (ahead->filled - ahead->released == BATCHES) {
			pthread_cond_wait(&ahead->changed, &ahead->lock);
			continue;
		}
		pthread_mutex_unlock(&ahead->lock);

		int result = ahead->fill(ahead->context, &ahead->batches[ahead->filled % BATCHES]);

		pthread_mutex_lock(&ahead->lock);
		ahead->result = result;
		ahead->filled += result > 0;
		if (result <= 0 || ahead->filled < BATCHES ||
		    ahead->filled - ahead->released == BATCHES / 2)
			pthread_cond_signal(&ahead->changed);
	}
	pthread_mutex_unlock(&ahead->lock);
}

int read_ahead_create(batch_filler *fill, void *context, bool with_offsets, struct read_ahead **out)
{
	struct read_ahead *ahead = malloc(sizeof(*ahead));
	int err = 0;

	if (!ahead)
		return -ENOMEM;
	*ahead = (struct read_ahead){
		.fill = fill,
		.context = context,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.result = 1,
	};
	for (size_t i = 0; !err && i < BATCHES; i++)
		err = event_batch_init(&ahead->batches[i], with_offsets);
	if (!err)
		err = thread_start(&ahead->thread, "evtap-read", fill_batches, ahead);
	if (err)
		read_ahead_destroy(ahead);
	else
		*out = ahead;
	return err;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	thread_join(&ahead->thread);
	for (size_t i = 0; i < BATCHES; i++)
		event_batch_finish(&ahead->batches[i]);
	free(ahead);
}

int read_ahead_next(struct read_ahead *ahead, const struct event_batch **batch)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->released += ahead->lent;
	if (ahead->filled - ahead->released == BATCHES / 2)
		pthread_cond_signal(&ahead->changed);
	while (ahead->filled == ahead->released && ahead->result > 0)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	ahead->lent = ahead->filled != ahead->released;
	*batch = &ahead->batches[ahead->released % BATCHES];

	int result = ahead->lent ? 1 : ahead->result;

	pthread_mutex_unlock(&ahead->lock);
	return result;
}
