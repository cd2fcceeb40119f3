#include <string.h>

#include "runtime/emit.h"
#include "runtime/haskell_thread.h"
#include "runtime/rings.h"
#include "runtime/traffic/connection.h"

_Static_assert(sizeof(struct traffic_note) + NOTE_TEXT_MAX <= EVTAP_TEXT_MAX, "an entry has room");

void traffic_emit(struct traffic_note note, const void *text, size_t size)
{
	struct {
		struct traffic_note note;
		char text[NOTE_TEXT_MAX];
	} entry;

	entry.note = note;
	entry.note.flags |= traffic_reveals ? NOTE_REVEALS : 0;
	if (!note.haskell_thread)
		entry.note.haskell_thread = haskell_thread_find();
	if (size)
		memcpy(entry.text, text, size);
	emit_for_collector(ENTRY_TYPE_TRAFFIC, &entry, sizeof(note) + size);
}
