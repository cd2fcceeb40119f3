#include "runtime/traffic/children.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/pages.h"
#include "runtime/emit_thread.h"
#include "runtime/haskell_thread.h"

#define SLOTS 128

/* Slots are used in turn by a whole family. A child that has not called exec by then is not told.
 */
struct spawn_slot {
	_Atomic uint32_t turn;
	_Atomic uint32_t size; /* of `words`; 0 before the exec, and once it has been told */
	_Atomic uint32_t pid;
	uint32_t parent, tid, haskell_thread;
	struct spawn spawn;
};

static struct spawn_table {
	_Atomic uint32_t turns;
	struct spawn_slot slots[SLOTS];
} * table;

static THREAD_LOCAL uint32_t latest_turn; /* of this thread's latest fork, or 0 */
static uint32_t own_turn;                 /* of the fork that made this process, or 0 */

static bool (*may_ask_kernel)(void);

int children_start(bool (*may_call)(void))
{
	may_ask_kernel = may_call;
	table = pages_share(-1, sizeof(*table));
	return table ? 0 : -errno;
}

/* NULL if it has gone to another child. */
static struct spawn_slot *slot_of(uint32_t turn)
{
	struct spawn_slot *slot = turn ? &table->slots[turn % SLOTS] : NULL;

	return slot && atomic_load(&slot->turn) == turn ? slot : NULL;
}

static size_t add_word(struct spawn *spawn, size_t at, const char *word)
{
	if (at == sizeof(spawn->words))
		return at;

	const size_t size = strnlen(word, sizeof(spawn->words) - at - 1);

	*(char *)mempcpy(spawn->words + at, word, size) = '\0';
	return at + size + 1;
}

/* The host may pass a bad address, for which the kernel has an error. */
static bool can_read(const void *address)
{
	const int saved = errno;
	const bool can = address && (!may_ask_kernel() || own_memory_can_read((uintptr_t)address));

	errno = saved;
	return can;
}

static size_t set_words(struct spawn *spawn, const char *program, const char *const *arguments)
{
	if (!can_read(program))
		return 0;

	const char *slash = strrchr(program, '/');
	size_t size = add_word(spawn, 0, slash ? slash + 1 : program);

	if (!can_read(arguments) || !*arguments)
		return size;
	for (size_t i = 1;
	     size < sizeof(spawn->words) && can_read(&arguments[i]) && can_read(arguments[i]); i++)
		size = add_word(spawn, size, arguments[i]);
	return size;
}

/* Then the host never learns that a child has ended, and its span would stay open. */
static bool kernel_reaps_children(void)
{
	struct sigaction action;

	return may_ask_kernel() && !sigaction(SIGCHLD, NULL, &action) &&
	       (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT);
}

static void tell(struct traffic_note note, const struct spawn *spawn, size_t size)
{
	const int saved = errno;
	const bool has_no_end = note.connection < CHILD_ID_NO_PID && kernel_reaps_children();

	errno = saved;
	if (has_no_end)
		return;
	note.type = TRAFFIC_SPAWNED;
	note.flags = PROTOCOL_PROCESS | NOTE_MADE;
	traffic_emit(note, spawn,
		     offsetof(struct spawn, words) + min_u64(size, sizeof(spawn->words)));
}

void children_tell_spawned(uint32_t id, uint64_t start_ns, const char *program,
			   const char *const *arguments)
{
	struct spawn spawn;

	spawn.start_ns = start_ns;
	tell((struct traffic_note){id, .number = member_own_tid()}, &spawn,
	     set_words(&spawn, program, arguments));
}

void children_before_fork(void)
{
	latest_turn = atomic_fetch_add(&table->turns, 1) + 1;

	struct spawn_slot *slot = &table->slots[latest_turn % SLOTS];

	atomic_store(&slot->turn, latest_turn);
	atomic_store(&slot->size, 0);
	atomic_store(&slot->pid, 0);
	slot->parent = own_turn;
	slot->tid = member_own_tid();
	slot->haskell_thread = haskell_thread_find();
	slot->spawn.start_ns = clock_now_ns();
}

static void tell_of(struct spawn_slot *slot)
{
	const uint32_t size = atomic_load(&slot->size) ? atomic_exchange(&slot->size, 0) : 0;

	if (size)
		tell((struct traffic_note){atomic_load(&slot->pid), slot->haskell_thread,
					   slot->tid},
		     &slot->spawn, size);
}

void children_tell_of_latest(void)
{
	struct spawn_slot *slot = slot_of(latest_turn);

	if (slot && atomic_load(&slot->size)) {
		tell_of(slot);
		latest_turn = 0;
	}
}

void children_after_fork(pid_t pid, bool shares_memory)
{
	struct spawn_slot *slot = pid ? slot_of(latest_turn) : NULL;

	if (slot && pid > 0) {
		atomic_store(&slot->pid, pid);
		children_tell_of_latest();
	} else if (!pid && !shares_memory) {
		own_turn = latest_turn;
		latest_turn = 0;
	}
}

void children_before_exec(const char *program, const char *const *arguments, bool shares_memory)
{
	struct spawn_slot *slot = slot_of(shares_memory ? latest_turn : own_turn);

	if (slot)
		atomic_store(&slot->size, set_words(&slot->spawn, program, arguments));
}

void children_tell_reaped(uint32_t id, int status)
{
	for (struct spawn_slot *slot = table->slots; slot < table->slots + SLOTS; slot++) {
		if (atomic_load_explicit(&slot->pid, memory_order_relaxed) == id &&
		    slot->parent == own_turn)
			tell_of(slot);
	}
	traffic_emit((struct traffic_note){id, .value = status, .type = TRAFFIC_REAPED,
					   .flags = PROTOCOL_PROCESS | NOTE_MADE},
		     NULL, 0);
}
