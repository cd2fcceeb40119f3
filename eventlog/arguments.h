/*
 * A program's arguments may hold passwords. Every reader of events passes them through here, so
 * nothing further on sees more than the program's name and its RTS flags.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "eventlog/schema.h"

/* The REVEAL setting: from now on, this process keeps all arguments. */
void arguments_reveal(void);
bool arguments_are_revealed(void);

/* Takes strings that each end in NUL. Moves what is kept to the front, and returns its size. */
size_t arguments_hide(char *arguments, size_t size);

static inline bool event_has_arguments(uint16_t type)
{
	return type == EVENT_PROGRAM_ARGS || type == EVENT_EDEN_INVOCATION;
}

/* The same for the payload of such an event. */
size_t event_hide_arguments(uint16_t type, uint8_t *payload, size_t size);

/* GHC's rules for which arguments its runtime takes. */
enum argument_owner {
	FOR_PROGRAM, /* the state after the program's name */
	FOR_RUNTIME,
	REST_FOR_PROGRAM,
};

/* If the argument is +RTS, -RTS, --RTS or --, changes `owner` and returns true. */
bool argument_changes_owner(const char *argument, enum argument_owner *owner);
