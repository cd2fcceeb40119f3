/*
 * glibc gives each thread that calls malloc() an arena, which reserves 64 MB of address space. Its
 * one setting for that, M_ARENA_MAX, would bind the host's threads too. So our threads in a host
 * share an arena that is there already, as glibc's own do once it has made as many as it may.
 */
#pragma once

/*
 * Offers the caller's arena to the threads that this process starts with thread_start(). It does
 * nothing under another allocator, or if glibc's arena is not recognised.
 */
void arena_offer(void);

/* For a new thread, before its first malloc(). Does nothing unless an arena is on offer. */
void arena_join(void);
