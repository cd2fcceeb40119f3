/* The headers that evtap writes itself. That of a recording is a stored format: only add to it. */
#include <errno.h>

#include "eventlog/format.h"

#define VARIABLE 0xffff

struct type {
	uint16_t type;
	uint16_t size;
	const char *description;
};

static const struct type ghc_types[] = {
	{EVENT_CREATE_THREAD, 4, "Create thread"},
	{EVENT_RUN_THREAD, 4, "Run thread"},
	{EVENT_STOP_THREAD, 10, "Stop thread"},
	{EVENT_THREAD_RUNNABLE, 4, "Thread runnable"},
	{EVENT_MIGRATE_THREAD, 6, "Migrate thread"},
	{EVENT_THREAD_WAKEUP, 6, "Wake thread"},
	{EVENT_GC_START, 0, "GC start"},
	{EVENT_GC_END, 0, "GC end"},
	{EVENT_REQUEST_SEQ_GC, 0, "Request sequential GC"},
	{EVENT_REQUEST_PAR_GC, 0, "Request parallel GC"},
	{EVENT_CREATE_SPARK_THREAD, 4, "Create spark thread"},
	{EVENT_LOG_MESSAGE, VARIABLE, "Log message"},
	{EVENT_STARTUP, 2, "Start-up"},
	{EVENT_BLOCK_MARKER, WIRE_MARKER_SIZE - WIRE_FIXED_HEAD, "Block marker"},
	{EVENT_USER_MESSAGE, VARIABLE, "User message"},
	{EVENT_GC_IDLE, 0, "GC idle"},
	{EVENT_GC_WORK, 0, "GC working"},
	{EVENT_GC_DONE, 0, "GC done"},
	{EVENT_CAPSET_CREATE, 6, "Create capability set"},
	{EVENT_CAPSET_DELETE, 4, "Delete capability set"},
	{EVENT_CAPSET_ASSIGN_CAP, 6, "Add capability to set"},
	{EVENT_CAPSET_REMOVE_CAP, 6, "Remove capability from set"},
	{EVENT_RTS_IDENTIFIER, VARIABLE, "RTS name and version"},
	{EVENT_PROGRAM_ARGS, VARIABLE, "Program arguments"},
	{EVENT_PROGRAM_ENV, VARIABLE, "Program environment"},
	{EVENT_PROCESS_ID, 8, "Process id"},
	{EVENT_PARENT_ID, 8, "Parent process id"},
	{EVENT_SPARK_COUNTERS, 56, "Spark counters"},
	{EVENT_SPARK_CREATE, 0, "Spark create"},
	{EVENT_SPARK_DUD, 0, "Spark dud"},
	{EVENT_SPARK_OVERFLOW, 0, "Spark overflow"},
	{EVENT_SPARK_RUN, 0, "Spark run"},
	{EVENT_SPARK_STEAL, 2, "Spark steal"},
	{EVENT_SPARK_FIZZLE, 0, "Spark fizzle"},
	{EVENT_SPARK_GC, 0, "Spark GC"},
	{EVENT_WALL_CLOCK, 16, "Wall clock time"},
	{EVENT_THREAD_LABEL, VARIABLE, "Thread label"},
	{EVENT_CAP_CREATE, 2, "Create capability"},
	{EVENT_CAP_DELETE, 2, "Delete capability"},
	{EVENT_CAP_DISABLE, 2, "Disable capability"},
	{EVENT_CAP_ENABLE, 2, "Enable capability"},
	{EVENT_HEAP_ALLOCATED, 12, "Heap allocated"},
	{EVENT_HEAP_SIZE, 12, "Heap size"},
	{EVENT_HEAP_LIVE, 12, "Heap live"},
	{EVENT_HEAP_INFO, 38, "Heap parameters"},
	{EVENT_GC_STATS, 58, "GC statistics"},
	{EVENT_GC_GLOBAL_SYNC, 0, "GC global sync"},
	{EVENT_TASK_CREATE, 18, "Task create"},
	{EVENT_TASK_MIGRATE, 12, "Task migrate"},
	{EVENT_TASK_DELETE, 8, "Task delete"},
	{EVENT_USER_MARKER, VARIABLE, "User marker"},
	{EVENT_BUG_9003, 0, "Stop codes of GHC 7.8.3 and later"},
	{EVENT_MEMORY_RETURN, 16, "Memory return"},
	{EVENT_BLOCKS_SIZE, 12, "Blocks size"},
	{EVENT_HEAP_PROFILE_BEGIN, VARIABLE, "Heap profile begin"},
	{EVENT_COST_CENTRE, VARIABLE, "Cost centre"},
	{EVENT_HEAP_SAMPLE_BEGIN, 8, "Heap sample begin"},
	{EVENT_HEAP_SAMPLE_STACK, VARIABLE, "Heap sample by stack"},
	{EVENT_HEAP_SAMPLE_LABEL, VARIABLE, "Heap sample by label"},
	{EVENT_HEAP_SAMPLE_END, 8, "Heap sample end"},
	{EVENT_HEAP_BIO_SAMPLE_BEGIN, 16, "Biographical sample begin"},
	{EVENT_TIME_SAMPLE, VARIABLE, "Time profile sample"},
	{EVENT_TIME_PROFILE_BEGIN, 8, "Time profile begin"},
	{EVENT_INFO_TABLE, VARIABLE, "Info table provenance"},
	{EVENT_USER_BINARY, VARIABLE, "User binary message"},
	{EVENT_CONC_MARK_BEGIN, 0, "Concurrent mark begin"},
	{EVENT_CONC_MARK_END, 4, "Concurrent mark end"},
	{EVENT_CONC_SYNC_BEGIN, 0, "Concurrent sync begin"},
	{EVENT_CONC_SYNC_END, 0, "Concurrent sync end"},
	{EVENT_CONC_SWEEP_BEGIN, 0, "Concurrent sweep begin"},
	{EVENT_CONC_SWEEP_END, 0, "Concurrent sweep end"},
	{EVENT_REMEMBERED_SET_FLUSH, 2, "Remembered set flushed"},
	{EVENT_NONMOVING_CENSUS, 14, "Non-moving census"},
	{EVENT_NONMOVING_PRUNED, 8, "Non-moving pruned segments"},
	{EVENT_TICKY_DEFINITION, VARIABLE, "Ticky counter definition"},
	{EVENT_TICKY_SAMPLE, 32, "Ticky sample"},
	{EVENT_TICKY_SAMPLE_BEGIN, 0, "Ticky sample begin"},
};

static const struct type own_types[] = {
	{EVENT_FORMAT_VERSION, 4, "evtap: format version"},
	{EVENT_SITE, VARIABLE, "evtap: site"},
	{EVENT_NATIVE_THREAD, VARIABLE, "evtap: native thread"},
	{EVENT_NATIVE_THREAD_END, 4, "evtap: native thread end"},
	{EVENT_LOST, EVENT_LOST_SIZE, "evtap: lost events"},
	{EVENT_NOTICE, VARIABLE, "evtap: notice"},
	{EVENT_CLOCK, 0, "evtap: clock"},
	{EVENT_CARRIED_THREAD, 24, "evtap: carried thread"},
	{EVENT_CARRIED_SPAN, VARIABLE, "evtap: carried span"},
	{EVENT_CHECKPOINT_END, 12, "evtap: prelude end"},
	{EVENT_SPAN_BEGIN, 8, "evtap: span begin"},
	{EVENT_SPAN_END, 8, "evtap: span end"},
	{EVENT_CACHE_HIT, 8, "evtap: cache hit"},
	{EVENT_MARK, 8, "evtap: mark"},
	{EVENT_COUNTER, 16, "evtap: counter"},
	{EVENT_TEXT, VARIABLE, "evtap: text"},
	{EVENT_FOREIGN, VARIABLE, "evtap: event of another producer"},
	{EVENT_SPAN_SKIPPED, 16, "evtap: span skipped"},
	{EVENT_RESIDENT, 8, "evtap: resident memory"},
	{EVENT_NATIVE_STATE, VARIABLE, "evtap: native thread state"},
	{EVENT_SPAN_ABANDON, 8, "evtap: span abandoned"},
	{EVENT_DETAILED_BEGIN, VARIABLE, "evtap: span begin with a detail"},
	{EVENT_DETAILED_END, 17, "evtap: span end by its start"},
};

static void put_types(struct buffer *header, const struct type *types, size_t count)
{
	for (const struct type *type = types; type < types + count; type++) {
		uint8_t head[12] = "etb";

		store_be32(store_be16(store_be16(head + 4, type->type), type->size),
			   strlen(type->description));
		buffer_append(header, head, sizeof(head));
		buffer_append(header, type->description, strlen(type->description));
		buffer_append(header, "\0\0\0\0ete", 8);
	}
}

int format_create_own(struct format **out)
{
	struct buffer header = {0};

	buffer_append(&header, "hdrbhetb", 8);
	put_types(&header, ghc_types, ARRAY_SIZE(ghc_types));
	put_types(&header, own_types, ARRAY_SIZE(own_types));
	buffer_append(&header, "hetehdredatb", 12);

	ssize_t length = header.failed ? -ENOMEM : format_parse(header.bytes, header.size, out);

	buffer_finish(&header);
	return length < 0 ? (int)length : 0;
}
