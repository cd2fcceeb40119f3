#pragma once

/*
 * Runs the program as a child, with the live view open from when it is traced until the user
 * leaves. Returns its exit status, or dies of the signal that killed it.
 */
int supervise(char **argv);
