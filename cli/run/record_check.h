/* Tells the user when `evtap run --record FILE` ends with no recording. */
#pragma once

/*
 * Call it just before the exec. The library starts nothing until it has something to trace, and
 * must not act as an untraced program exits. So a detached process waits until the file appears or
 * this process ends. If it cannot start, there is only no message.
 */
void record_check_start(const char *program, const char *path);
