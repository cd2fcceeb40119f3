/*
 * The schema: every type of event, with its fields. The header of a recording, the lines of
 * `evtap dump`, the fuzzer's events and the accessors of eventlog/event.h all come from it:
 *
 *     if (event_is_whole(event))
 *             status = as_stop_thread(event).status;
 *     event_add(&events, time_ns, cap, PAYLOAD(thread_label, .thread = id, .label = text));
 *
 * It is a stored format. Add types, and optional fields at the end of a type; change nothing.
 */
#pragma once

/*
 * E(NAME, name, number, description, wording, fields), with F(kind, name) for each field.
 *
 * The description goes in a recording's header. A type that has none is not declared there.
 * In the wording, {field} or {field:style} stands for a field: report/text/event_wording.c has the
 * styles. GHC's events are worded as `ghc-events show` words them, as people's scripts expect.
 *
 * Numbers are big-endian. THREAD is a Haskell thread and TID a kernel thread. A SITE is defined by
 * an earlier EVENT_SITE. An OPT_ field reads as 0 in an event that is too short for it. TEXT is the
 * rest of the payload, and so is STRINGS, in which each string ends in NUL.
 */
/* clang-format off */
#define EVENT_SCHEMA(E, F) \
	/* GHC's threads. */ \
	E(CREATE_THREAD, create_thread, 0, "Create thread", "creating thread {thread}", \
	  F(THREAD, thread)) \
	E(RUN_THREAD, run_thread, 1, "Run thread", "running thread {thread}", F(THREAD, thread)) \
	E(STOP_THREAD, stop_thread, 2, "Stop thread", "stopping thread {thread} ({status:stop})", \
	  F(THREAD, thread) F(OPT_U16, status) F(OPT_U32, detail)) \
	E(THREAD_RUNNABLE, thread_runnable, 3, "Thread runnable", "thread {thread} is runnable", \
	  F(THREAD, thread)) \
	E(MIGRATE_THREAD, migrate_thread, 4, "Migrate thread", \
	  "migrating thread {thread} to cap {cap}", F(THREAD, thread) F(OPT_U16, cap)) \
	E(THREAD_WAKEUP, thread_wakeup, 8, "Wake thread", \
	  "waking up thread {thread} on cap {cap}", F(THREAD, thread) F(OPT_U16, cap)) \
	E(CREATE_SPARK_THREAD, create_spark_thread, 15, "Create spark thread", \
	  "creating spark thread {thread}", F(THREAD, thread)) \
	E(THREAD_LABEL, thread_label, 44, "Thread label", "thread {thread} has label \"{label}\"", \
	  F(THREAD, thread) F(TEXT, label)) \
	E(TASK_CREATE, task_create, 55, "Task create", \
	  "task 0x{task:hex} created on cap {cap} with OS kernel thread {tid}", \
	  F(U64, task) F(U16, cap) F(U64, tid)) \
	E(TASK_MIGRATE, task_migrate, 56, "Task migrate", \
	  "task 0x{task:hex} migrated from cap {from} to cap {to}", \
	  F(U64, task) F(U16, from) F(U16, to)) \
	E(TASK_DELETE, task_delete, 57, "Task delete", "task 0x{task:hex} deleted", F(U64, task)) \
	/* Messages. */ \
	E(LOG_MESSAGE, log_message, 16, "Log message", "{text:line}", F(TEXT, text)) \
	E(USER_MESSAGE, user_message, 19, "User message", "{text}", F(TEXT, text)) \
	E(USER_MARKER, user_marker, 58, "User marker", "marker: {text}", F(TEXT, text)) \
	E(USER_BINARY, user_binary, 181, "User binary message", "binary message {bytes:binary}", \
	  F(TEXT, bytes)) \
	/* The process and its capabilities. */ \
	E(STARTUP, startup, 17, "Start-up", "startup: {caps} capabilities", F(U16, caps)) \
	E(BLOCK_MARKER, block_marker, 18, "Block marker", NULL, \
	  F(U32, size) F(TIME, closed_ns) F(U16, cap)) \
	E(CAPSET_CREATE, capset_create, 25, "Create capability set", \
	  "created capset {capset} of type {kind:capset}", F(U32, capset) F(U16, kind)) \
	E(CAPSET_DELETE, capset_delete, 26, "Delete capability set", "deleted capset {capset}", \
	  F(U32, capset)) \
	E(CAPSET_ASSIGN_CAP, capset_assign_cap, 27, "Add capability to set", \
	  "assigned cap {cap} to capset {capset}", F(U32, capset) F(U16, cap)) \
	E(CAPSET_REMOVE_CAP, capset_remove_cap, 28, "Remove capability from set", \
	  "removed cap {cap} from capset {capset}", F(U32, capset) F(U16, cap)) \
	E(RTS_IDENTIFIER, rts_identifier, 29, "RTS name and version", \
	  "capset {capset}: RTS version \"{version}\"", F(U32, capset) F(TEXT, version)) \
	E(PROGRAM_ARGS, program_args, 30, "Program arguments", \
	  "capset {capset}: args: [{arguments:arguments}]", F(U32, capset) F(STRINGS, arguments)) \
	E(PROGRAM_ENV, program_env, 31, "Program environment", "capset {capset}: env: (blanked)", \
	  F(U32, capset) F(STRINGS, variables)) \
	E(PROCESS_ID, process_id, 32, "Process id", "capset {capset}: pid {pid}", \
	  F(U32, capset) F(U32, pid)) \
	E(PARENT_ID, parent_id, 33, "Parent process id", "capset {capset}: parent pid {pid}", \
	  F(U32, capset) F(U32, pid)) \
	E(WALL_CLOCK, wall_clock, 43, "Wall clock time", \
	  "capset {capset}: wall clock time {seconds}s {nanoseconds}ns (unix epoch)", \
	  F(U32, capset) F(U64, seconds) F(U32, nanoseconds)) \
	E(CAP_CREATE, cap_create, 45, "Create capability", "created cap {cap}", F(U16, cap)) \
	E(CAP_DELETE, cap_delete, 46, "Delete capability", "deleted cap {cap}", F(U16, cap)) \
	E(CAP_DISABLE, cap_disable, 47, "Disable capability", "disabled cap {cap}", F(U16, cap)) \
	E(CAP_ENABLE, cap_enable, 48, "Enable capability", "enabled cap {cap}", F(U16, cap)) \
	E(BUG_9003, bug_9003, 59, "Stop codes of GHC 7.8.3 and later", NULL, ) \
	/* Collections and the heap. */ \
	E(GC_START, gc_start, 9, "GC start", "starting GC", ) \
	E(GC_END, gc_end, 10, "GC end", "finished GC", ) \
	E(REQUEST_SEQ_GC, request_seq_gc, 11, "Request sequential GC", "requesting sequential GC", \
	  ) \
	E(REQUEST_PAR_GC, request_par_gc, 12, "Request parallel GC", "requesting parallel GC", ) \
	E(GC_IDLE, gc_idle, 20, "GC idle", "GC idle", ) \
	E(GC_WORK, gc_work, 21, "GC working", "GC working", ) \
	E(GC_DONE, gc_done, 22, "GC done", "GC done", ) \
	E(HEAP_ALLOCATED, heap_allocated, 49, "Heap allocated", \
	  "allocated on heap capset {capset}: {bytes} total bytes till now", \
	  F(U32, capset) F(U64, bytes)) \
	E(HEAP_SIZE, heap_size, 50, "Heap size", "size of heap capset {capset}: {bytes} bytes", \
	  F(U32, capset) F(U64, bytes)) \
	E(HEAP_LIVE, heap_live, 51, "Heap live", \
	  "live data in heap capset {capset}: {bytes} bytes", F(U32, capset) F(U64, bytes)) \
	E(HEAP_INFO, heap_info, 52, "Heap parameters", \
	  "heap stats for heap capset {capset}: generations {generations}, {max_bytes} bytes " \
	  "max heap size, {nursery_bytes} bytes alloc area size, {mblock_bytes} bytes mblock " \
	  "size, {block_bytes} bytes block size", \
	  F(U32, capset) F(U16, generations) F(U64, max_bytes) F(U64, nursery_bytes) \
	  F(U64, mblock_bytes) F(U64, block_bytes)) \
	E(GC_STATS, gc_stats, 53, "GC statistics", \
	  "GC stats for heap capset {capset}: generation {generation}, {copied} bytes copied, " \
	  "{slop} bytes slop, {fragmentation} bytes fragmentation, {threads} par threads, " \
	  "{most_copied} bytes max par copied, {parallel_copied} bytes total par " \
	  "copied{balanced:later} bytes balanced par copied", \
	  F(OPT_U32, capset) F(OPT_U16, generation) F(OPT_U64, copied) F(OPT_U64, slop) \
	  F(OPT_U64, fragmentation) F(OPT_U32, threads) F(OPT_U64, most_copied) \
	  F(OPT_U64, parallel_copied) F(OPT_U64, balanced)) \
	E(GC_GLOBAL_SYNC, gc_global_sync, 54, "GC global sync", "all caps stopped for GC", ) \
	E(MEMORY_RETURN, memory_return, 90, "Memory return", \
	  "memory returned (mblocks): current({current}) needed({needed}) returned({returned})", \
	  F(U32, capset) F(U32, current) F(U32, needed) F(U32, returned)) \
	E(BLOCKS_SIZE, blocks_size, 91, "Blocks size", \
	  "blocks size of heap capset {capset}: {bytes} bytes", F(U32, capset) F(U64, bytes)) \
	/* The non-moving collector. Read a census with event_read_census(). */ \
	E(CONC_MARK_BEGIN, conc_mark_begin, 200, "Concurrent mark begin", "concurrent mark began", \
	  ) \
	E(CONC_MARK_END, conc_mark_end, 201, "Concurrent mark end", \
	  "concurrent mark ended: marked {objects} objects", F(OPT_U32, objects)) \
	E(CONC_SYNC_BEGIN, conc_sync_begin, 202, "Concurrent sync begin", \
	  "post-mark synchronization began", ) \
	E(CONC_SYNC_END, conc_sync_end, 203, "Concurrent sync end", \
	  "post-mark synchronization ended", ) \
	E(CONC_SWEEP_BEGIN, conc_sweep_begin, 204, "Concurrent sweep begin", \
	  "concurrent sweep began", ) \
	E(CONC_SWEEP_END, conc_sweep_end, 205, "Concurrent sweep end", "concurrent sweep ended", ) \
	E(REMEMBERED_SET_FLUSH, remembered_set_flush, 206, "Remembered set flushed", \
	  "update remembered set flushed by {cap}", F(U16, cap)) \
	E(NONMOVING_CENSUS, nonmoving_census, 207, "Non-moving census", \
	  "nonmoving heap census {block_bytes:census}", \
	  F(U16, block_bytes) F(U32, active) F(U32, filled) F(OPT_U32, live)) \
	E(NONMOVING_PRUNED, nonmoving_pruned, 208, "Non-moving pruned segments", \
	  "nonmoving segments pruned: {pruned} pruned segments, {retained} free segments " \
	  "retained", F(U32, pruned) F(U32, retained)) \
	/* Sparks. */ \
	E(SPARK_COUNTERS, spark_counters, 34, "Spark counters", \
	  "spark stats: {created} created, {converted} converted, {remaining} remaining " \
	  "({overflowed} overflowed, {dud} dud, {collected} GC'd, {fizzled} fizzled)", \
	  F(OPT_U64, created) F(OPT_U64, dud) F(OPT_U64, overflowed) F(OPT_U64, converted) \
	  F(OPT_U64, collected) F(OPT_U64, fizzled) F(OPT_U64, remaining)) \
	E(SPARK_CREATE, spark_create, 35, "Spark create", "spark created", ) \
	E(SPARK_DUD, spark_dud, 36, "Spark dud", "dud spark discarded", ) \
	E(SPARK_OVERFLOW, spark_overflow, 37, "Spark overflow", "overflowed spark discarded", ) \
	E(SPARK_RUN, spark_run, 38, "Spark run", "running a local spark", ) \
	E(SPARK_STEAL, spark_steal, 39, "Spark steal", "stealing a spark from cap {cap}", \
	  F(U16, cap)) \
	E(SPARK_FIZZLE, spark_fizzle, 40, "Spark fizzle", "spark fizzled", ) \
	E(SPARK_GC, spark_gc, 41, "Spark GC", "spark GCed", ) \
	/* Profiles. A stack is `depth` cost centres of 4 bytes each: see event_stack_frame(). */ \
	E(HEAP_PROFILE_BEGIN, heap_profile_begin, 160, "Heap profile begin", \
	  "start heap profiling {profile} at sampling period {period_ns} broken down by " \
	  "{breakdown:breakdown}{filters:filters}", \
	  F(U8, profile) F(U64, period_ns) F(U32, breakdown) F(STRINGS, filters)) \
	E(COST_CENTRE, cost_centre, 161, "Cost centre", \
	  "cost centre {id} {strings:0} in {strings:1} at {strings:2}{strings:caf3}", \
	  F(U32, id) F(STRINGS, strings)) \
	E(HEAP_SAMPLE_BEGIN, heap_sample_begin, 162, "Heap sample begin", \
	  "start heap prof sample {era}", F(OPT_U64, era)) \
	E(HEAP_SAMPLE_STACK, heap_sample_stack, 163, "Heap sample by stack", \
	  "heap prof sample {profile}, residency {bytes}, cost centre stack {depth:stack}", \
	  F(U8, profile) F(U64, bytes) F(U8, depth) F(TEXT, stack)) \
	E(HEAP_SAMPLE_LABEL, heap_sample_label, 164, "Heap sample by label", \
	  "heap prof sample {profile}, residency {bytes}, label {label:0}", \
	  F(U8, profile) F(U64, bytes) F(STRINGS, label)) \
	E(HEAP_SAMPLE_END, heap_sample_end, 165, "Heap sample end", "end prof sample {era}", \
	  F(OPT_U64, era)) \
	E(HEAP_BIO_SAMPLE_BEGIN, heap_bio_sample_begin, 166, "Biographical sample begin", \
	  "start heap prof sample {era} at time {time_ns}", F(OPT_U64, era) F(OPT_U64, time_ns)) \
	E(TIME_SAMPLE, time_sample, 167, "Time profile sample", \
	  "cap no {cap}, prof sample {tick}, cost centre stack {depth:stack}", \
	  F(U32, cap) F(U64, tick) F(U8, depth) F(TEXT, stack)) \
	E(TIME_PROFILE_BEGIN, time_profile_begin, 168, "Time profile begin", \
	  "start time profiling, tick interval {tick_ns} (ns)", F(U64, tick_ns)) \
	E(INFO_TABLE, info_table, 169, "Info table provenance", \
	  "Info Table: {address:hex}:{strings:1}:{strings:0} - {strings:5}", \
	  F(U64, address) F(STRINGS, strings)) \
	E(TICKY_DEFINITION, ticky_definition, 210, "Ticky counter definition", \
	  "ticky counter definition {id}, arity: {arity}, def kinds: {strings:0}, name: " \
	  "{strings:1}, itbl: {strings:table2}", F(U64, id) F(U16, arity) F(STRINGS, strings)) \
	E(TICKY_SAMPLE, ticky_sample, 211, "Ticky sample", \
	  "ticky counter sample {id}: entry count: {entries}, {allocates} allocs, {allocated} " \
	  "allocd", F(U64, id) F(U64, entries) F(U64, allocates) F(U64, allocated)) \
	E(TICKY_SAMPLE_BEGIN, ticky_sample_begin, 212, "Ticky sample begin", \
	  "ticky begin counter sample", ) \
	/* Those of GHC 7 and older, and of Eden, the distributed runtime. */ \
	E(OLD_SPARK_RUN, old_spark_run, 5, NULL, "running a local spark", ) \
	E(OLD_SPARK_STEAL, old_spark_steal, 6, NULL, "stealing a spark from cap {cap}", \
	  F(U32, spark_thread) F(U16, cap)) \
	E(OLD_SHUTDOWN, old_shutdown, 7, NULL, "shutting down", ) \
	E(INTERN_STRING, intern_string, 42, NULL, "Interned string: \"{text:interned}", \
	  F(TEXT, text)) \
	E(EDEN_VERSION, eden_version, 23, NULL, "compiler version is {text}", F(TEXT, text)) \
	E(EDEN_INVOCATION, eden_invocation, 24, NULL, "program invocation: {text}", F(TEXT, text)) \
	E(EDEN_RECEIVING, eden_receiving, 60, NULL, "starting to receive", ) \
	E(EDEN_RECEIVED, eden_received, 61, NULL, "stop receiving", ) \
	E(EDEN_CREATE_PROCESS, eden_create_process, 62, NULL, "creating process {process}", \
	  F(U32, process)) \
	E(EDEN_KILL_PROCESS, eden_kill_process, 63, NULL, "killing process {process}", \
	  F(U32, process)) \
	E(EDEN_ASSIGN_THREAD, eden_assign_thread, 64, NULL, \
	  "assigning thread {thread} to process {process}", F(U32, thread) F(U32, process)) \
	E(EDEN_CREATE_MACHINE, eden_create_machine, 65, NULL, \
	  "creating machine {machine} at {time}", F(U16, machine) F(U64, time)) \
	E(EDEN_KILL_MACHINE, eden_kill_machine, 66, NULL, "killing machine {machine}", \
	  F(U16, machine)) \
	E(EDEN_SEND, eden_send, 67, NULL, \
	  "sending message with tag {tag:tag} from process {from}, thread {thread} to machine " \
	  "{machine}, process {to} on inport {port}", \
	  F(U8, tag) F(U32, from) F(U32, thread) F(U16, machine) F(U32, to) F(U32, port)) \
	E(EDEN_RECEIVE, eden_receive, 68, NULL, \
	  "receiving message with tag {tag:tag} at process {to}, inport {port} from machine " \
	  "{machine}, process {from}, thread {thread} with size {size}", \
	  F(U8, tag) F(U32, to) F(U32, port) F(U16, machine) F(U32, from) F(U32, thread) \
	  F(U32, size)) \
	E(EDEN_LOCAL_MESSAGE, eden_local_message, 69, NULL, \
	  "sending/receiving message with tag {tag:tag} from process {from}, thread {thread} to" \
	  " process {to} on inport {port}", \
	  F(U8, tag) F(U32, from) F(U32, thread) F(U32, to) F(U32, port)) \
	/* Ours, which describe the trace. The manual says what each field means. */ \
	E(FORMAT_VERSION, format_version, 900, "evtap: format version", \
	  "evtap: format version {version}", F(U32, version)) \
	E(SITE, site, 901, "evtap: site", \
	  "evtap: site {id:number} is \"{strings:0}\" in category \"{strings:1}\" at " \
	  "{strings:2}:{line}", F(SITE, id) F(U32, line) F(STRINGS, strings)) \
	E(NATIVE_THREAD, native_thread, 902, "evtap: native thread", \
	  "native thread {thread} has label \"{name}\"", F(TID, thread) F(TEXT, name)) \
	E(NATIVE_THREAD_END, native_thread_end, 903, "evtap: native thread end", \
	  "native thread {thread} finished", F(TID, thread)) \
	E(LOST, lost, 904, "evtap: lost events", \
	  "evtap: gap ({cause:loss}): lost {events} events, {bytes} bytes, native thread " \
	  "{thread}", F(U16, cause) F(U32, thread) F(U64, events) F(U64, bytes)) \
	E(NOTICE, notice, 905, "evtap: notice", "evtap: {text}", F(TEXT, text)) \
	E(CLOCK, clock, 906, "evtap: clock", "evtap: clock", ) \
	E(CARRIED_THREAD, carried_thread, 907, "evtap: carried thread", \
	  "evtap: thread {thread} has been {state:state} since {since_ns}", \
	  F(U32, thread) F(U8, native) F(U8, state) F(U16, stop_status) F(TIME, since_ns) \
	  F(TIME, known_since_ns) F(OPT_U64, age_ns) F(TEXT, forked_in)) \
	E(CARRIED_SPAN, carried_span, 908, "evtap: carried span", \
	  "evtap: thread {thread} has been in \"{texts}\" since {start_ns}", \
	  F(U32, thread) F(U16, flags) F(U16, name_size) F(TIME, start_ns) F(U64, subscript) \
	  F(U64, runnable_ns) F(U64, gc_ns) F(U64, blocked_ns) F(TEXT, texts)) \
	E(CHECKPOINT_END, checkpoint_end, 909, "evtap: prelude end", \
	  "evtap: the recording starts", F(TIME, whole_since_ns) F(U32, contents)) \
	/* Ours, which are traced. */ \
	E(SPAN_BEGIN, span_begin, 910, "evtap: span begin", \
	  "native thread {thread}: START {site}", F(TID, thread) F(SITE, site)) \
	E(SPAN_END, span_end, 911, "evtap: span end", "native thread {thread}: STOP {site}", \
	  F(TID, thread) F(SITE, site)) \
	E(CACHE_HIT, cache_hit, 912, "evtap: cache hit", \
	  "native thread {thread}: cache hit: {site}", F(TID, thread) F(SITE, site)) \
	E(MARK, mark, 913, "evtap: mark", "native thread {thread}: marker: {site}", \
	  F(TID, thread) F(SITE, site)) \
	E(COUNTER, counter, 914, "evtap: counter", \
	  "native thread {thread}: counter {site} = {value:decimal}", \
	  F(TID, thread) F(SITE, site) F(I64, value) F(OPT_U8, places)) \
	E(TEXT, text, 915, "evtap: text", "native thread {thread}: {text}", \
	  F(TID, thread) F(TEXT, text)) \
	E(FOREIGN, foreign, 916, "evtap: event of another producer", \
	  "evtap: an event of type {type}", F(U16, type) F(TEXT, payload)) \
	E(SPAN_SKIPPED, span_skipped, 919, "evtap: span skipped", \
	  "native thread {thread}: skipped the end of {site}", \
	  F(TID, thread) F(SITE, site) F(U64, unseen)) \
	E(RESIDENT, resident, 920, "evtap: resident memory", \
	  "evtap: resident memory {bytes} bytes", F(U64, bytes)) \
	E(CPU_TIME, cpu_time, 926, "evtap: CPU time", \
	  "evtap: used {cpu_ns} ns of CPU time in the last {length_ns} ns", \
	  F(U64, length_ns) F(U64, cpu_ns) F(U64, waited_ns) F(U8, has_waits)) \
	E(RTS_SETUP, rts_setup, 925, "evtap: GHC runtime's setup", \
	  "evtap: -rtsopts level {rtsopts}, GC choices {choices}, {cpus} CPUs, a quota of " \
	  "{millicpus} thousandths of a CPU", \
	  F(U16, rtsopts) F(U16, choices) F(U32, cpus) F(U32, millicpus)) \
	E(NATIVE_STRETCH, native_stretch, 921, "evtap: sampled stretch of a native thread", \
	  "native thread {thread}: of {length_ns} ns from {passed_ns} ns ago, {run_ns} running, " \
	  "{runnable_ns} runnable, {blocked_ns} blocked", \
	  F(TID, thread) F(U8, wait_goes_on) F(U64, passed_ns) F(U64, length_ns) F(U64, run_ns) \
	  F(U64, runnable_ns) F(U64, blocked_ns)) \
	E(NATIVE_BLOCKED, native_blocked, 922, "evtap: sampled wait of a native thread", \
	  "native thread {thread} is blocked ({stop_status:wait})", \
	  F(TID, thread) F(U8, stop_status) F(U64, earlier_ns)) \
	E(CARRIED_UNKNOWN, carried_unknown, 923, "evtap: unknown time of a carried span", \
	  "evtap: the state of thread {thread} is unknown for {unknown_ns} ns of that span", \
	  F(TID, thread) F(U64, unknown_ns)) \
	E(CARRIED_SPAN_MORE, carried_span_more, 928, "evtap: more on the carried span", \
	  "evtap: that span has been in foreign calls for {foreign_ns} ns", \
	  F(U64, foreign_ns) F(U8, subscript_form) F(U8, was_handed) F(TEXT, id_text)) \
	E(CARRIED_ATTRIBUTES, carried_attributes, 924, "evtap: attributes of the carried span", \
	  "evtap: that span has attributes", F(TEXT, packed)) \
	E(CARRIED_CHILD, carried_child, 929, "evtap: child of the carried span", \
	  "evtap: thread {thread} works for that span", F(U32, thread)) \
	E(CARRIED_REQUEST, carried_request, 927, "evtap: the carried span is a request", \
	  "evtap: that span is request {id}", \
	  F(U32, id) F(U32, inside) F(U8, flags) F(U64, high) F(U64, low) \
	  F(OPT_U64, parent) F(OPT_U8, trace_flags)) \
	E(NATIVE_STATE, native_state, 930, "evtap: native thread state", \
	  "native thread {thread} is {state:state}{waker:waker}", \
	  F(TID, thread) F(U8, state) F(U8, stop_status) F(U32, waker) F(TEXT, waker_name)) \
	E(SPAN_ABANDON, span_abandon, 931, "evtap: span abandoned", \
	  "native thread {thread}: abandons {site}", F(TID, thread) F(SITE, site)) \
	E(SCOPE_END, scope_end, 932, "evtap: span end out of turn", \
	  "native thread {thread}: STOP {site}, begun {length_ns} ns ago on thread {begun_on}", \
	  F(TID, thread) F(SITE, site) F(U32, begun_on) F(U64, length_ns)) \
	E(ATTRIBUTE, attribute, 933, "evtap: attribute", \
	  "native thread {thread}: @{site}={kind:attribute}", \
	  F(TID, thread) F(SITE, site) F(U32, kind) F(TEXT, value)) \
	E(DETAILED_BEGIN, detailed_begin, 940, "evtap: span begin with a detail", \
	  "native thread {thread}: START {site} \"{detail}\"", \
	  F(TID, thread) F(SITE, site) F(U64, subscript) F(TEXT, detail)) \
	E(DETAILED_END, detailed_end, 941, "evtap: span end by its start", \
	  "native thread {thread}: STOP {site}", \
	  F(TID, thread) F(SITE, site) F(TIME, start_ns) F(OPT_U8, abandoned)) \
	E(REQUEST_BEGIN, request_begin, 944, "evtap: request begin", \
	  "native thread {thread}: request {id} begins: {site} {detail}", \
	  F(TID, thread) F(SITE, site) F(U32, id) F(U32, haskell_thread) F(U8, flags) \
	  F(U64, earlier_ns) F(TEXT, detail)) \
	E(REQUEST_TRACE, request_trace, 945, "evtap: request's trace id", \
	  "request {id} is of the trace with the halves {high:hex} and {low:hex}", \
	  F(U32, id) F(U64, high) F(U64, low) F(OPT_U64, parent) F(OPT_U8, trace_flags)) \
	E(REQUEST_END, request_end, 946, "evtap: request end", \
	  "native thread {thread}: request {id} ends with status {status}", \
	  F(TID, thread) F(U32, id) F(U32, next) F(U32, inside) F(U16, status) F(U8, flags) \
	  F(U64, received_ns) F(U64, answering_ns)) \
	E(NATIVE_RUN, native_run, 950, "evtap: run of native events", NULL, \
	  F(TID, thread) F(U32, length_ns) F(TEXT, entries)) \
	/* Ours, for a -pj file. */ \
	E(TIME_TOTAL, time_total, 959, "evtap: ticks of a cost centre stack", \
	  "{ticks} ticks in cost centre stack {depth:stack}", \
	  F(U32, ticks) F(U8, depth) F(TEXT, stack)) \
	/* Ours, for samples, which are not traced. A name may come after its first use. */ \
	E(CODE_OBJECT, code_object, 960, "evtap: program or library", \
	  "evtap: object {id} is \"{strings:0}\" with build id {strings:1}", \
	  F(U16, id) F(STRINGS, strings)) \
	E(FUNCTION, function, 961, "evtap: function", \
	  "evtap: function {id} is \"{strings:0}\" at 0x{address:hex} of object {object}", \
	  F(U32, id) F(U16, object) F(U8, flags) F(U32, line) F(U64, address) F(STRINGS, strings)) \
	E(STACK_SAMPLE, stack_sample, 962, "evtap: stack sample", \
	  "native thread {thread}: a sample of {cpu_ns} ns on Haskell thread {haskell_thread}, " \
	  "in functions {frames:frames}", \
	  F(TID, thread) F(U32, haskell_thread) F(U64, cpu_ns) F(U8, flags) F(TEXT, frames)) \
	/* Ours, which only checkpoints have. */ \
	E(SPAN_PREFIXES, span_prefixes, 970, "evtap: prefixes of text spans", \
	  "evtap: spans start with \"{strings:0}\" and stop with \"{strings:1}\"", \
	  F(STRINGS, strings)) \
	E(CARRIED_OTEL_SPAN, carried_otel_span, 971, "evtap: the carried span is OpenTelemetry's", \
	  "evtap: that span has the serial number {serial}", \
	  F(U64, serial) F(U64, id) F(U64, trace_id) F(U8, flags)) \
	E(CARRIED_INSTRUMENT, carried_instrument, 972, "evtap: carried OpenTelemetry instrument", \
	  "evtap: instrument {id} is \"{name}\"", \
	  F(U64, id) F(U64, value) F(U8, adds) F(TEXT, name))
/* clang-format on */

#define EVENT_CONSTANT_(NAME, name, number, ...) EVENT_##NAME = (number),

enum event_type {
	EVENT_SCHEMA(EVENT_CONSTANT_, ) EVENT_TYPES, /* all of the schema's are below this */
	EVENT_END_OF_DATA = 0xffff,
};

/* Readers skip new types and new last fields. This rises if that would give wrong figures. */
#define RECORDING_VERSION 2

/* Site numbers stay below this. */
#define EVENT_SITE_LIMIT (1u << 22)

/* A request's id is from 1 to this. Once it has ended, another may have it. */
#define OPEN_REQUESTS_MAX 32768

/* The kernel's ids are lower. A native thread with an id from here on goes by its label alone. */
#define MADE_UP_TID (1 << 22)

enum request_flag {
	/* At its begin. */
	REQUEST_MADE = 1 << 0,
	REQUEST_IS_PROCESS = 1 << 1,
	REQUEST_QUEUED = 1 << 2, /* behind another on its connection */
	/* At its end. */
	REQUEST_FAILED = 1 << 3,
	REQUEST_CUT_OFF = 1 << 4, /* its connection was closed first */
	REQUEST_HAS_STATUS = 1 << 5,
	REQUEST_ABANDONED = 1 << 6,
	REQUEST_IS_ONE = 1 << 7, /* in no event: it tells a request's span from any other */
};

/*
 * A sample's frames are ids of functions, of 4 bytes each, and start with the innermost. Several
 * ids may have one name.
 */
#define FUNCTION_IDS 65536
#define CODE_OBJECT_IDS 1024
#define FUNCTION_ID_GAP 0 /* some frames were left out here */

#define TICK_STACK_DEPTH_MAX 255 /* a deeper cost centre stack loses its outer end */

enum sample_flag {
	SAMPLE_LEAF_ONLY = 1 << 0,  /* the walk of its stack failed */
	SAMPLE_OF_RUNTIME = 1 << 1, /* on a thread of GHC's runtime that ran no Haskell thread */
};

/* A function's strings are its name and its source file. Either may be empty. */
enum function_flag {
	FUNCTION_HASKELL = 1 << 0,
	FUNCTION_STG = 1 << 1,     /* the runtime's Cmm code, which counts only as a leaf */
	FUNCTION_OWN = 1 << 2,     /* in the program's own code, and not in a library's */
	FUNCTION_LOCAL = 1 << 3,   /* "local code in Module" */
	FUNCTION_UNNAMED = 1 << 4, /* it has no name, and stands for one address in its object */
	FUNCTION_RETURN = 1 << 5,  /* that address is one that a callee returns to */
	/* In no event. */
	FUNCTION_IS_SPAN = 1 << 6,
	FUNCTION_IS_NOTE = 1 << 7, /* as "(garbage collection)" */
};

/* A number's value is 8 bytes: an integer's, or a double's. */
enum attribute_kind {
	ATTRIBUTE_TEXT,
	ATTRIBUTE_INTEGER,
	ATTRIBUTE_REAL,
};

enum loss_cause {
	LOSS_RING_FULL, /* the thread's open spans can no longer be trusted; thread 0 only counts */
	LOSS_BACKLOG,   /* Haskell events that came faster than we took them */
	LOSS_DAMAGE,    /* bytes of a log that could not be decoded */
	LOSS_CUT,       /* the log stops before its end marker */
	LOSS_JOINED,    /* what happened before we joined */
	LOSS_RECORDING, /* events of any kind. One marks the start of the gap, one its end */
	LOSS_RESTART,   /* the Haskell events from here on are of another run of the program */
	LOSS_PAUSED,    /* tracing is switched off, until a LOSS_RESUMED */
	LOSS_RESUMED,
};

/* The status in EVENT_STOP_THREAD. Anything above STOP_FOREIGN_CALL is a kind of block. */
enum stop_status {
	STOP_HEAP_OVERFLOW = 1,
	STOP_STACK_OVERFLOW = 2,
	STOP_YIELD = 3,
	STOP_BLOCKED = 4,
	STOP_FINISHED = 5,
	STOP_FOREIGN_CALL = 6,
	STOP_MVAR = 7,
	STOP_BLACK_HOLE = 8,
	STOP_READ = 9,
	STOP_WRITE = 10,
	STOP_DELAY = 11,
	STOP_STM = 12,
	STOP_THROW_TO = 18,
	STOP_READ_MVAR = 20,
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_BLOCKED,
	THREAD_FOREIGN, /* in a foreign call */
	THREAD_FINISHED,
	THREAD_UNKNOWN, /* a native thread, of whose scheduling we see nothing */
};
