/* GHC's events are worded as `ghc-events show` words them, because people's scripts expect that. */
#include "report/text/event_wording.h"

#include "eventlog/event.h"

/* clang-format off */
#define PHRASE(words, field, at, width, nth) {words, sizeof(words) - 1, field, at, width, nth}
#define U8(words, at) PHRASE(words, FIELD_U8, at, 1, 0)
#define U16(words, at) PHRASE(words, FIELD_U16, at, 2, 0)
#define U32(words, at) PHRASE(words, FIELD_U32, at, 4, 0)
#define U64(words, at) PHRASE(words, FIELD_U64, at, 8, 0)
#define HEX(words, at) PHRASE(words, FIELD_HEX64, at, 8, 0)
#define REST(words, at) PHRASE(words, FIELD_REST, at, 0, 0)
#define STRING(words, at, nth) PHRASE(words, FIELD_STRING, at, 0, nth)
#define OTHER(words, field, at, width) PHRASE(words, FIELD_##field, at, width, 0)
#define END(words) PHRASE(words, FIELD_END, 0, 0, 0)
#define SAYS(...) (const struct event_phrase[]){__VA_ARGS__}
#define NATIVE U32("native thread ", 0)

const struct event_phrase *const event_wordings[WORDED_TYPES] = {
	/* Threads. */
	[EVENT_CREATE_THREAD] = SAYS(U32("creating thread ", 0), END("")),
	[EVENT_RUN_THREAD] = SAYS(U32("running thread ", 0), END("")),
	[EVENT_STOP_THREAD] =
		SAYS(U32("stopping thread ", 0), OTHER(" (", STOP_STATUS, 4, 2), END(")")),
	[EVENT_THREAD_RUNNABLE] = SAYS(U32("thread ", 0), END(" is runnable")),
	[EVENT_MIGRATE_THREAD] = SAYS(U32("migrating thread ", 0), U16(" to cap ", 4), END("")),
	[EVENT_THREAD_WAKEUP] = SAYS(U32("waking up thread ", 0), U16(" on cap ", 4), END("")),
	[EVENT_THREAD_LABEL] = SAYS(U32("thread ", 0), REST(" has label \"", 4), END("\"")),
	[EVENT_TASK_CREATE] = SAYS(HEX("task 0x", 0), U16(" created on cap ", 8),
		U64(" with OS kernel thread ", 10), END("")),
	[EVENT_TASK_MIGRATE] = SAYS(HEX("task 0x", 0), U16(" migrated from cap ", 8),
		U16(" to cap ", 10), END("")),
	[EVENT_TASK_DELETE] = SAYS(HEX("task 0x", 0), END(" deleted")),

	/* Messages. */
	[EVENT_LOG_MESSAGE] = SAYS(OTHER("", LINE, 0, 0), END("")),
	[EVENT_USER_MESSAGE] = SAYS(REST("", 0), END("")),
	[EVENT_USER_MARKER] = SAYS(REST("marker: ", 0), END("")),
	[EVENT_USER_BINARY] = SAYS(OTHER("binary message ", BINARY, 0, 0), END("")),
	[EVENT_INTERN_STRING] = SAYS(OTHER("Interned string: \"", INTERNED, 0, 4), END("")),

	/* The process and its capabilities. */
	[EVENT_STARTUP] = SAYS(U16("startup: ", 0), END(" capabilities")),
	[EVENT_CAP_CREATE] = SAYS(U16("created cap ", 0), END("")),
	[EVENT_CAP_DELETE] = SAYS(U16("deleted cap ", 0), END("")),
	[EVENT_CAP_DISABLE] = SAYS(U16("disabled cap ", 0), END("")),
	[EVENT_CAP_ENABLE] = SAYS(U16("enabled cap ", 0), END("")),
	[EVENT_CAPSET_CREATE] =
		SAYS(U32("created capset ", 0), OTHER(" of type ", CAPSET_KIND, 4, 2), END("")),
	[EVENT_CAPSET_DELETE] = SAYS(U32("deleted capset ", 0), END("")),
	[EVENT_CAPSET_ASSIGN_CAP] = SAYS(U16("assigned cap ", 4), U32(" to capset ", 0), END("")),
	[EVENT_CAPSET_REMOVE_CAP] = SAYS(U16("removed cap ", 4), U32(" from capset ", 0), END("")),
	[EVENT_RTS_IDENTIFIER] = SAYS(U32("capset ", 0), REST(": RTS version \"", 4), END("\"")),
	[EVENT_PROGRAM_ARGS] =
		SAYS(U32("capset ", 0), OTHER(": args: [", ARGUMENTS, 4, 0), END("]")),
	[EVENT_PROGRAM_ENV] = SAYS(U32("capset ", 0), END(": env: (blanked)")),
	[EVENT_PROCESS_ID] = SAYS(U32("capset ", 0), U32(": pid ", 4), END("")),
	[EVENT_PARENT_ID] = SAYS(U32("capset ", 0), U32(": parent pid ", 4), END("")),
	[EVENT_WALL_CLOCK] = SAYS(U32("capset ", 0), U64(": wall clock time ", 4), U32("s ", 12),
		END("ns (unix epoch)")),

	/* Collections and the heap. */
	[EVENT_REQUEST_SEQ_GC] = SAYS(END("requesting sequential GC")),
	[EVENT_REQUEST_PAR_GC] = SAYS(END("requesting parallel GC")),
	[EVENT_GC_START] = SAYS(END("starting GC")),
	[EVENT_GC_END] = SAYS(END("finished GC")),
	[EVENT_GC_IDLE] = SAYS(END("GC idle")),
	[EVENT_GC_WORK] = SAYS(END("GC working")),
	[EVENT_GC_DONE] = SAYS(END("GC done")),
	[EVENT_GC_GLOBAL_SYNC] = SAYS(END("all caps stopped for GC")),
	[EVENT_GC_STATS] = SAYS(U32("GC stats for heap capset ", 0), U16(": generation ", 4),
		U64(", ", 6), U64(" bytes copied, ", 14), U64(" bytes slop, ", 22),
		U32(" bytes fragmentation, ", 30), U64(" par threads, ", 34),
		U64(" bytes max par copied, ", 42), OTHER(" bytes total par copied", LATER_U64, 50, 0),
		END(" bytes balanced par copied")),
	[EVENT_HEAP_ALLOCATED] = SAYS(U32("allocated on heap capset ", 0), U64(": ", 4),
		END(" total bytes till now")),
	[EVENT_HEAP_SIZE] = SAYS(U32("size of heap capset ", 0), U64(": ", 4), END(" bytes")),
	[EVENT_HEAP_LIVE] = SAYS(U32("live data in heap capset ", 0), U64(": ", 4), END(" bytes")),
	[EVENT_BLOCKS_SIZE] =
		SAYS(U32("blocks size of heap capset ", 0), U64(": ", 4), END(" bytes")),
	[EVENT_HEAP_INFO] = SAYS(U32("heap stats for heap capset ", 0), U16(": generations ", 4),
		U64(", ", 6), U64(" bytes max heap size, ", 14), U64(" bytes alloc area size, ", 22),
		U64(" bytes mblock size, ", 30), END(" bytes block size")),
	[EVENT_MEMORY_RETURN] = SAYS(U32("memory returned (mblocks): current(", 4),
		U32(") needed(", 8), U32(") returned(", 12), END(")")),

	/* The non-moving collector. */
	[EVENT_CONC_MARK_BEGIN] = SAYS(END("concurrent mark began")),
	[EVENT_CONC_MARK_END] = SAYS(U32("concurrent mark ended: marked ", 0), END(" objects")),
	[EVENT_CONC_SYNC_BEGIN] = SAYS(END("post-mark synchronization began")),
	[EVENT_CONC_SYNC_END] = SAYS(END("post-mark synchronization ended")),
	[EVENT_CONC_SWEEP_BEGIN] = SAYS(END("concurrent sweep began")),
	[EVENT_CONC_SWEEP_END] = SAYS(END("concurrent sweep ended")),
	[EVENT_REMEMBERED_SET_FLUSH] = SAYS(U16("update remembered set flushed by ", 0), END("")),
	[EVENT_NONMOVING_CENSUS] = SAYS(OTHER("nonmoving heap census ", CENSUS, 0, 13), END("")),
	[EVENT_NONMOVING_PRUNED] = SAYS(U32("nonmoving segments pruned: ", 0),
		U32(" pruned segments, ", 4), END(" free segments retained")),

	/* Sparks. */
	[EVENT_CREATE_SPARK_THREAD] = SAYS(U32("creating spark thread ", 0), END("")),
	[EVENT_SPARK_COUNTERS] = SAYS(U64("spark stats: ", 0), U64(" created, ", 24),
		U64(" converted, ", 48), U64(" remaining (", 16), U64(" overflowed, ", 8),
		U64(" dud, ", 32), U64(" GC'd, ", 40), END(" fizzled)")),
	[EVENT_SPARK_CREATE] = SAYS(END("spark created")),
	[EVENT_SPARK_DUD] = SAYS(END("dud spark discarded")),
	[EVENT_SPARK_OVERFLOW] = SAYS(END("overflowed spark discarded")),
	[EVENT_SPARK_RUN] = SAYS(END("running a local spark")),
	[EVENT_SPARK_STEAL] = SAYS(U16("stealing a spark from cap ", 0), END("")),
	[EVENT_SPARK_FIZZLE] = SAYS(END("spark fizzled")),
	[EVENT_SPARK_GC] = SAYS(END("spark GCed")),

	/* Profiles. */
	[EVENT_HEAP_PROFILE_BEGIN] = SAYS(U8("start heap profiling ", 0),
		U64(" at sampling period ", 1), OTHER(" broken down by ", BREAKDOWN, 9, 4),
		OTHER("", FILTERS, 13, 0), END("")),
	[EVENT_COST_CENTRE] = SAYS(U32("cost centre ", 0), STRING(" ", 4, 0), STRING(" in ", 4, 1),
		STRING(" at ", 4, 2), PHRASE("", FIELD_CAF, 4, 0, 3), END("")),
	[EVENT_HEAP_SAMPLE_BEGIN] = SAYS(U64("start heap prof sample ", 0), END("")),
	[EVENT_HEAP_BIO_SAMPLE_BEGIN] =
		SAYS(U64("start heap prof sample ", 0), U64(" at time ", 8), END("")),
	[EVENT_HEAP_SAMPLE_STACK] = SAYS(U8("heap prof sample ", 0), U64(", residency ", 1),
		OTHER(", cost centre stack ", STACK, 9, 1), END("")),
	[EVENT_HEAP_SAMPLE_LABEL] = SAYS(U8("heap prof sample ", 0), U64(", residency ", 1),
		STRING(", label ", 9, 0), END("")),
	[EVENT_HEAP_SAMPLE_END] = SAYS(U64("end prof sample ", 0), END("")),
	[EVENT_TIME_PROFILE_BEGIN] =
		SAYS(U64("start time profiling, tick interval ", 0), END(" (ns)")),
	[EVENT_TIME_SAMPLE] = SAYS(U32("cap no ", 0), U64(", prof sample ", 4),
		OTHER(", cost centre stack ", STACK, 12, 1), END("")),
	[EVENT_INFO_TABLE] = SAYS(HEX("Info Table: ", 0), STRING(":", 8, 1), STRING(":", 8, 0),
		STRING(" - ", 8, 5), END("")),
	[EVENT_TICKY_DEFINITION] = SAYS(U64("ticky counter definition ", 0), U16(", arity: ", 8),
		STRING(", def kinds: ", 10, 0), STRING(", name: ", 10, 1),
		PHRASE(", itbl: ", FIELD_TICKY_TABLE, 10, 0, 2), END("")),
	[EVENT_TICKY_SAMPLE] = SAYS(U64("ticky counter sample ", 0), U64(": entry count: ", 8),
		U64(", ", 16), U64(" allocs, ", 24), END(" allocd")),
	[EVENT_TICKY_SAMPLE_BEGIN] = SAYS(END("ticky begin counter sample")),

	/* Retired since GHC 7. */
	[5] = SAYS(END("running a local spark")),
	[6] = SAYS(U16("stealing a spark from cap ", 4), END("")),
	[7] = SAYS(END("shutting down")),

	/* Eden, the distributed runtime. */
	[23] = SAYS(REST("compiler version is ", 0), END("")),
	[24] = SAYS(REST("program invocation: ", 0), END("")),
	[60] = SAYS(END("starting to receive")),
	[61] = SAYS(END("stop receiving")),
	[62] = SAYS(U32("creating process ", 0), END("")),
	[63] = SAYS(U32("killing process ", 0), END("")),
	[64] = SAYS(U32("assigning thread ", 0), U32(" to process ", 4), END("")),
	[65] = SAYS(U16("creating machine ", 0), U64(" at ", 2), END("")),
	[66] = SAYS(U16("killing machine ", 0), END("")),
	[67] = SAYS(OTHER("sending message with tag ", MESSAGE_TAG, 0, 1), U32(" from process ", 1),
		U32(", thread ", 5), U16(" to machine ", 9), U32(", process ", 11),
		U32(" on inport ", 15), END("")),
	[68] = SAYS(OTHER("receiving message with tag ", MESSAGE_TAG, 0, 1), U32(" at process ", 1),
		U32(", inport ", 5), U16(" from machine ", 9), U32(", process ", 11),
		U32(", thread ", 15), U32(" with size ", 19), END("")),
	[69] = SAYS(OTHER("sending/receiving message with tag ", MESSAGE_TAG, 0, 1),
		U32(" from process ", 1), U32(", thread ", 5), U32(" to process ", 9),
		U32(" on inport ", 13), END("")),

	/* Ours. */
	[EVENT_FORMAT_VERSION] = SAYS(U32("evtap: format version ", 0), END("")),
	[EVENT_SITE] = SAYS(U32("evtap: site ", 0), STRING(" is \"", 8, 0),
		STRING("\" in category \"", 8, 1), STRING("\" at ", 8, 2), U32(":", 4), END("")),
	[EVENT_LOST] = SAYS(OTHER("evtap: gap (", LOSS_CAUSE, 0, 2), U64("): lost ", 6),
		U64(" events, ", 14), U32(" bytes, native thread ", 2), END("")),
	[EVENT_NOTICE] = SAYS(REST("evtap: ", 0), END("")),
	[EVENT_CLOCK] = SAYS(END("evtap: clock")),
	[EVENT_CARRIED_THREAD] = SAYS(U32("evtap: thread ", 0), U8(" has been in state ", 5),
		U64(" since ", 8), END("")),
	[EVENT_CARRIED_SPAN] = SAYS(U32("evtap: thread ", 0), REST(" has been in \"", 48),
		U64("\" since ", 8), END("")),
	[EVENT_RESIDENT] = SAYS(U64("evtap: resident memory ", 0), END(" bytes")),
	[EVENT_CHECKPOINT_END] = SAYS(END("evtap: the recording starts")),
	[EVENT_FOREIGN] = SAYS(U16("evtap: an event of type ", 0), END("")),
	[EVENT_NATIVE_THREAD] = SAYS(NATIVE, REST(" has label \"", 4), END("\"")),
	[EVENT_NATIVE_THREAD_END] = SAYS(NATIVE, END(" finished")),
	[EVENT_SPAN_BEGIN] = SAYS(NATIVE, OTHER(": START ", SITE, 4, 4), END("")),
	[EVENT_SPAN_END] = SAYS(NATIVE, OTHER(": STOP ", SITE, 4, 4), END("")),
	[EVENT_SPAN_ABANDON] = SAYS(NATIVE, OTHER(": abandons ", SITE, 4, 4), END("")),
	[EVENT_NATIVE_STATE] = SAYS(NATIVE, U8(" enters state ", 4), U32(", waker ", 6), END("")),
	[EVENT_DETAILED_BEGIN] =
		SAYS(NATIVE, OTHER(": START ", SITE, 4, 4), REST(" \"", 16), END("\"")),
	[EVENT_DETAILED_END] = SAYS(NATIVE, OTHER(": STOP ", SITE, 4, 4), END("")),
	[EVENT_SPAN_SKIPPED] = SAYS(NATIVE, OTHER(": skipped the end of ", SITE, 4, 4), END("")),
	[EVENT_CACHE_HIT] = SAYS(NATIVE, OTHER(": cache hit: ", SITE, 4, 4), END("")),
	[EVENT_MARK] = SAYS(NATIVE, OTHER(": marker: ", SITE, 4, 4), END("")),
	[EVENT_COUNTER] =
		SAYS(NATIVE, OTHER(": counter ", SITE, 4, 4), OTHER(" = ", I64, 8, 8), END("")),
	[EVENT_TEXT] = SAYS(NATIVE, REST(": ", 4), END("")),
};
/* clang-format on */
