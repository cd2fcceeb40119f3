#include "eventlog/arguments.h"

#include <stdatomic.h>
#include <string.h>

#include "base/macros.h"
#include "eventlog/event.h"

static atomic_bool revealed;

void arguments_reveal(void)
{
	atomic_store(&revealed, true);
}

bool arguments_are_revealed(void)
{
	return atomic_load(&revealed);
}

bool argument_changes_owner(const char *argument, enum argument_owner *owner)
{
	if (*owner == REST_FOR_PROGRAM)
		return false;
	if (!strcmp(argument, "--RTS") || !strcmp(argument, "--"))
		*owner = REST_FOR_PROGRAM;
	else if (!strcmp(argument, "+RTS"))
		*owner = FOR_RUNTIME;
	else if (!strcmp(argument, "-RTS"))
		*owner = FOR_PROGRAM;
	else
		return false;
	return true;
}

/*
 * Appends a word from between +RTS and -RTS, without the folder of a file that it names. A program
 * that is linked with -rtsopts=ignore gets these words itself, so they need not be flags at all.
 */
static char *keep_flag(char *to, const char *word)
{
	static const char *const file_flags[] = {"-ol", "-po", "-S", "-s", "-t", "-r"};
	const char *slash = strrchr(word, '/');

	if (*word != '-')
		return to;
	for (size_t i = 0; slash && i < ARRAY_SIZE(file_flags); i++) {
		size_t length = strlen(file_flags[i]);

		if (!strncmp(word, file_flags[i], length)) {
			to = mempcpy(to, file_flags[i], length);
			word = slash + 1;
			slash = NULL;
		}
	}

	size_t size = slash ? 0 : strlen(word) + 1;

	return (char *)memmove(to, word, size) + size;
}

size_t arguments_hide(char *arguments, size_t size)
{
	enum argument_owner owner = FOR_PROGRAM;
	char *end = arguments + size, *name_end = memchr(arguments, 0, size);

	if (atomic_load(&revealed) || !name_end)
		return size;

	char *to = name_end + 1;

	for (char *word = to, *nul; (nul = memchr(word, 0, end - word)); word = nul + 1) {
		bool is_bracket = argument_changes_owner(word, &owner) && strcmp(word, "--") != 0;

		if (is_bracket)
			to = (char *)memmove(to, word, nul + 1 - word) + (nul + 1 - word);
		else if (owner == FOR_RUNTIME)
			to = keep_flag(to, word);
	}
	memset(to, 0, end - to);
	return to - arguments;
}

size_t event_hide_arguments(uint16_t type, uint8_t *payload, size_t size)
{
	const size_t head = sizeof(struct program_args_layout);

	if (type == EVENT_PROGRAM_ARGS)
		return size > head ? head + arguments_hide((char *)payload + head, size - head)
				   : size;

	/* Eden's event is one line of text, in which a space may be part of an argument. */
	const uint8_t *space = atomic_load(&revealed) ? NULL : memchr(payload, ' ', size);

	return space ? (size_t)(space - payload) : size;
}
