/* The GHC source, against a stand-in for the runtime that can stop between any two stores. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/pages.h"
#include "collector/ghc/queue.h"

#define AREA_SIZE (2u << 20)
#define CAPS_MAX 3
#define FILLER EVENT_NATIVE_THREAD_END /* four bytes, here a serial number */
#define FILLER_SIZE (WIRE_FIXED_HEAD + 4)

/* The runtime's two variables. */
static struct ghc_descriptor global;
static struct ghc_descriptor *volatile capabilities;

static struct {
	struct ghc_descriptor arrays[2][CAPS_MAX + 1];
	struct format *format;
	struct ghc_queue_writer writer;
	struct buffer file; /* all that was flushed */
	struct source *source;
	struct merge *merge;
	struct event_batch batch;
	uint64_t now_ns, watermark_ns;
	uint32_t written;

	uint64_t read, serial_sum, latest_ns, late, lost, damaged, cuts, notices;
	char said[256];
} * t;

PRINTF_LIKE(1, 2) static void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(t->said, sizeof(t->said), format, arguments);
	va_end(arguments);
}

static void write_out(const void *bytes, size_t size)
{
	buffer_append(&t->file, bytes, size);
	ghc_queue_put(&t->writer, bytes, size);
}

static void close_block(struct ghc_descriptor *buffer)
{
	if (buffer->marker)
		store_be64(store_be32((uint8_t *)buffer->marker + WIRE_FIXED_HEAD,
				      buffer->pos - buffer->marker),
			   ++t->now_ns);
	buffer->marker = 0;
}

static void open_block(struct ghc_descriptor *buffer)
{
	close_block(buffer);

	uint8_t *at = wire_put_fixed((uint8_t *)buffer->pos, EVENT_BLOCK_MARKER, ++t->now_ns);

	buffer->marker = buffer->pos;
	buffer->pos = (uintptr_t)store_be16(store_be64(store_be32(at, 0), 0), buffer->cap);
}

static void flush(struct ghc_descriptor *buffer)
{
	close_block(buffer);
	write_out((void *)buffer->begin, buffer->pos - buffer->begin);
	buffer->pos = buffer->begin;
	open_block(buffer);
}

static void init_buffer(struct ghc_descriptor *buffer, uint16_t cap)
{
	uintptr_t area = (uintptr_t)calloc(1, AREA_SIZE);

	*buffer = (struct ghc_descriptor){area, area, 0, AREA_SIZE, cap};
	open_block(buffer);
}

static void post(struct ghc_descriptor *buffer, size_t count)
{
	while (count--) {
		if (buffer->pos + FILLER_SIZE > buffer->begin + AREA_SIZE)
			flush(buffer);
		buffer->pos = (uintptr_t)store_be32(
			wire_put_fixed((uint8_t *)buffer->pos, FILLER, ++t->now_ns), ++t->written);
	}
}

static void note(const struct event *event)
{
	if (event->type == FILLER) {
		t->read++;
		t->serial_sum += load_be32(event->payload);
		t->late += event->time_ns < t->latest_ns;
		t->latest_ns = event->time_ns;
	} else if (event->type == EVENT_LOST) {
		t->lost += load_be64(event->payload + 6);
		t->damaged += load_be16(event->payload) == LOSS_DAMAGE;
		t->cuts += load_be16(event->payload) == LOSS_CUT;
	} else {
		t->notices += event->type == EVENT_NOTICE;
	}
}

/* Polls until the source asks for a pause. */
static void collect(uint64_t after_ns, bool last)
{
	struct source_poll poll;

	t->now_ns += after_ns;
	do {
		t->now_ns++;
		poll = (struct source_poll){t->merge, 0, t->now_ns, last, t->now_ns, NS_PER_S};
		assert_int_equal(t->source->poll(t->source, &poll), 0);
		t->watermark_ns = last ? TIME_NEVER : poll.watermark_ns;
		while (merge_next(t->merge, t->watermark_ns, &t->batch)) {
			event_batch_for_each (event, &t->batch) {
				note(event);
			}
		}
	} while (!poll.poll_delay_ns && !last);
}

static void assert_all_read(void)
{
	assert_int_equal(t->read, t->written);
	assert_int_equal(t->serial_sum, (uint64_t)t->written * (t->written + 1) / 2);
	assert_int_equal(t->late + t->lost + t->damaged + t->cuts, 0);
}

static void use_feed(struct ghc_feed *feed, pid_t pid)
{
	const struct ghc_process process = {pid ? open("/proc/self/mem", O_RDONLY) : 0, pid};

	if (t->source)
		t->source->destroy(t->source);
	assert_int_equal(
		ghc_source_create(&(struct ghc_source_opts){feed, process, 0, say}, &t->source), 0);
}

static int start(void **state UNUSED)
{
	struct ghc_feed *feed;

	t = calloc(1, sizeof(*t));
	t->writer.queue = pages_reserve(ghc_queue_size());
	t->now_ns = NS_PER_S;
	if (format_create_own(&t->format) || ghc_queue_read(t->writer.queue, false, &feed) ||
	    merge_create(&t->merge) || event_batch_init(&t->batch, false))
		return -1;
	capabilities = t->arrays[0];
	init_buffer(&capabilities[0], 0);
	init_buffer(&capabilities[1], 1);
	init_buffer(&global, CAP_NONE);
	write_out(t->format->header, t->format->header_size);
	use_feed(feed, getpid());
	return 0;
}

static int stop(void **state UNUSED)
{
	t->source->destroy(t->source);
	for (size_t i = 0; i < CAPS_MAX; i++)
		free((void *)capabilities[i].begin);
	free((void *)global.begin);
	event_batch_finish(&t->batch);
	merge_destroy(t->merge);
	munmap(t->writer.queue, ghc_queue_size());
	format_destroy(t->writer.format);
	format_destroy(t->format);
	buffer_finish(&t->file);
	free(t);
	return 0;
}

/* As GHC 9.2 and later do it. */
static void end_log(void)
{
	flush(&capabilities[0]);
	flush(&capabilities[1]);
	global.pos = (uintptr_t)store_be16((uint8_t *)global.pos, EVENT_END_OF_DATA);
	flush(&global);
}

static void each_event_comes_once_and_in_order_across_flushes(void **state UNUSED)
{
	for (size_t round = 0; round < 60; round++) {
		post(&capabilities[0], round * 7919 % 50000);
		post(&capabilities[1], round % 9 ? 3 : 310000);
		post(&global, 1);
		collect(round % 2 * NS_PER_MS, false);
	}
	collect(NS_PER_MS, false);
	assert_all_read();
	assert_string_equal(t->said, "");
}

static void a_last_byte_that_is_not_yet_stored_is_not_taken(void **state UNUSED)
{
	post(&capabilities[0], 2);

	uint8_t *last = (uint8_t *)capabilities[0].pos - 1;

	*last ^= 0x55;
	collect(NS_PER_US, false);
	assert_in_range(t->read, 0, 1);
	*last ^= 0x55;
	collect(NS_PER_MS, false);
	assert_all_read();
}

static void a_half_written_event_holds_the_others_back_for_a_bounded_time(void **state UNUSED)
{
	collect(0, false);
	post(&capabilities[0], 1);
	capabilities[0].pos -= FILLER_SIZE - 2;
	post(&capabilities[1], 5);
	collect(GHC_HOLD_NS / 2, false);
	assert_int_equal(t->read, 0);
	collect(GHC_HOLD_NS, false);
	assert_int_equal(t->read, 5);
	capabilities[0].pos += FILLER_SIZE - 2;
	collect(0, false);
	assert_int_equal(t->read, 6);
}

static void old_events_in_a_block_that_is_being_flushed_are_waited_for(void **state UNUSED)
{
	collect(0, false);
	post(&capabilities[0], 5);
	post(&capabilities[1], 5);
	close_block(&capabilities[0]);
	collect(10 * NS_PER_S, false);
	flush(&capabilities[0]);
	collect(NS_PER_MS, false);
	assert_all_read();
}

static void an_added_capability_starts_with_an_empty_block(void **state UNUSED)
{
	collect(0, false);
	memcpy(t->arrays[1], t->arrays[0], sizeof(t->arrays[0]));
	memset(t->arrays[0], 0, sizeof(t->arrays[0]));
	capabilities = t->arrays[1];
	init_buffer(&capabilities[2], 2);
	open_block(&capabilities[2]);
	post(&capabilities[2], 10);
	collect(NS_PER_MS, false);
	assert_all_read();
	post(&capabilities[2], 200000);
	collect(NS_PER_MS, false);
	assert_all_read();
	assert_string_equal(t->said, "");
}

static void a_block_that_differs_ends_the_reading_of_memory(void **state UNUSED)
{
	post(&capabilities[0], 100);
	collect(NS_PER_MS, false);
	((uint8_t *)capabilities[0].begin)[WIRE_MARKER_SIZE + WIRE_FIXED_HEAD] ^= 1;
	flush(&capabilities[0]);
	post(&capabilities[0], 100);
	collect(10 * NS_PER_S, false);
	assert_non_null(strstr(t->said, "did not match"));
	assert_int_equal(t->notices, 1);
	assert_int_equal(t->read, 100);
	end_log();
	collect(0, false);
	assert_int_equal(t->read, 200);
	assert_int_equal(t->damaged, 1);
}

static void an_unknown_layout_leaves_flushed_blocks(void **state UNUSED)
{
	global.size++;
	post(&capabilities[0], 100);
	collect(0, false);
	collect(10 * NS_PER_S, false);
	assert_non_null(strstr(t->said, "not laid out as expected"));
	flush(&capabilities[0]);
	post(&capabilities[0], 1);
	collect(0, true);
	assert_int_equal(t->read, 100);
	assert_int_equal(t->cuts, 1);
}

static void what_the_queue_cannot_hold_is_counted_exactly(void **state UNUSED)
{
	post(&capabilities[1], 1000);
	collect(NS_PER_MS, false);
	post(&capabilities[0], 1500000);
	post(&capabilities[1], 200000);
	collect(NS_PER_MS, false);
	post(&capabilities[0], 200000);
	collect(NS_PER_MS, false);
	assert_true(t->lost > 0);
	assert_int_equal(t->read + t->lost, t->written);
	assert_int_equal(t->late + t->damaged, 0);
	assert_string_equal(t->said, "");
}

/* Follows `file` in pieces of many sizes. */
static size_t followed;

static uint64_t file_waiting(struct ghc_feed *feed UNUSED)
{
	return t->file.size - followed;
}

static ssize_t file_pump(struct ghc_feed *feed, struct ghc_log *log, size_t limit UNUSED)
{
	size_t size = min_u64(file_waiting(feed), followed % 3 ? 1 : 1 + followed % 61);
	int err = ghc_log_write(log, t->file.bytes + followed, size);

	followed += size;
	return err ? err : (ssize_t)size;
}

static void file_leave(struct ghc_feed *feed UNUSED)
{
}

static void follow_two_logs(pid_t pid)
{
	static struct ghc_feed feed = {file_waiting, file_pump, NULL, file_leave};

	followed = 0;
	use_feed(&feed, pid);
	for (size_t round = 0; round < 20; round++) {
		post(&capabilities[0], 50);
		post(&capabilities[1], 7);
		collect(NS_PER_MS, false);
		assert_true(!pid || t->read == t->written);
		post(&capabilities[round % 2], 9);
		flush(&capabilities[round % 2]);
		if (round == 10) {
			end_log();
			collect(0, false);
			assert_all_read();
			write_out(t->format->header, t->format->header_size);
		}
	}
	end_log();
	collect(0, false);
	collect(0, true);
	assert_all_read();
	assert_string_equal(t->said, "");
}

static void flushed_bytes_may_come_in_any_pieces(void **state UNUSED)
{
	follow_two_logs(getpid());
}

static void flushed_bytes_alone_are_enough(void **state UNUSED)
{
	follow_two_logs(0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_event_comes_once_and_in_order_across_flushes),
		TEST(a_last_byte_that_is_not_yet_stored_is_not_taken),
		TEST(a_half_written_event_holds_the_others_back_for_a_bounded_time),
		TEST(old_events_in_a_block_that_is_being_flushed_are_waited_for),
		TEST(an_added_capability_starts_with_an_empty_block),
		TEST(a_block_that_differs_ends_the_reading_of_memory),
		TEST(an_unknown_layout_leaves_flushed_blocks),
		TEST(what_the_queue_cannot_hold_is_counted_exactly),
		TEST(flushed_bytes_may_come_in_any_pieces),
		TEST(flushed_bytes_alone_are_enough),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
