/*
 * What the program's threads call, once rings_init() has succeeded. No lock, allocation or system
 * call, and a signal handler may interrupt any of these with another.
 */
#pragma once

#include <stdbool.h>

#include "runtime/abi.h"

void emit_site(struct evtap_site *site, enum evtap_kind kind);
void emit_counter(struct evtap_site *site, int64_t value);
void emit_text(const char *text);

/* From one thread at a time. While paused, those three return at once. */
void emit_suspend(bool paused);

/* In a forked child, whose thread has a new id. */
void emit_forget_thread(void);
