/* `evtap run --on-trigger`: evtap stays, as the program's parent, to watch for its snapshots. */
#pragma once

/* Forks. Returns -1 in the child, and in the parent the child's exit status once all is done. */
int on_trigger_fork(const char *program);
