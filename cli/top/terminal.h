/* The terminal, which is put back as it was however the command ends. */
#pragma once

#include <stdbool.h>

/* A key is a character, or one of curses' KEY_ codes through SPECIAL(). */
#define SPECIAL(code) (0x200000 + (code))
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 0x1b
#define BACKSPACE 0x7f
#define NO_KEY 0

#define NO_TERMINAL "the view needs a terminal; without one, use 'evtap totals' or 'evtap snapshot'"

/* Comes first, once. Returns an exit status, and has complained unless that is 0. */
int terminal_find(void);

/* Takes the screen, and returns likewise. Nothing else may print until it is closed. */
int terminal_open(void);
void terminal_close(void);

/* To poll for keys. */
int terminal_fd(void);

/* Never waits. A click gives the key that was painted there, and the wheel gives arrows. */
int terminal_read_key(void);
