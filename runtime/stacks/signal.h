/*
 * Our timers send the signal that glibc keeps for setuid() and its like. A program cannot block it,
 * wait for it or handle it through libc, so it never meets ours. All here is safe in a handler.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether a thread's CPU timer fires only on its way back to user mode, so that no call fails. */
bool sample_signal_is_harmless(void);

/* glibc sets its own handler as the first thread is made, so call this again after that. */
bool sample_signal_handle(void (*handler)(const siginfo_t *info, ucontext_t *context));

/* A timer on that thread's CPU time, for that thread. Returns its id, or -1. */
int cpu_timer_create(uint32_t tid);
void cpu_timer_set(int timer, uint64_t first_ns, uint64_t period_ns);
void cpu_timer_delete(int timer);
