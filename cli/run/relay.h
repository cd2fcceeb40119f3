/*
 * Stands between a program and the terminal, so that its output can be held while the view is
 * open. The program gets a pseudo-terminal, as a pipe would change how it buffers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct relay {
	int master;   /* readable when there is output; -1 once nobody has the other end */
	int slave;    /* the parent closes it after the fork */
	int terminal; /* where output goes */
	int spool;    /* the file in which output is held; or -1 */
	uint64_t held_bytes;
	char last_line[256]; /* the latest that is not blank, without its escape sequences */
	size_t line_length;
	enum {
		IN_TEXT,
		AFTER_ESCAPE,
		IN_SEQUENCE
	} line_state;
	size_t unsent; /* bytes of `chunk` that could not be written to the spool */
	char chunk[4096];
};

/* Returns 0 or a negative errno, as relay_hold() does. */
int relay_init(struct relay *relay);

/* Moves stdin, stdout and stderr to the pseudo-terminal, if they are terminals. */
void relay_enter_child(const struct relay *relay);

int relay_hold(struct relay *relay);

/* Prints what was held, and lets the rest through. */
void relay_release(struct relay *relay);

/* Moves some output, and never waits for it. False if no more can be held. */
bool relay_pass_output(struct relay *relay);

/* Stdin, if it is a terminal and we are in the foreground. Otherwise -1. */
int relay_input_fd(const struct relay *relay);
void relay_pass_input(struct relay *relay);

/*
 * Copies the remaining output. If the program left other processes running, a background process
 * goes on copying theirs.
 */
void relay_finish(struct relay *relay);
