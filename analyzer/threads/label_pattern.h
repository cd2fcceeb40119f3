/* What the labels of threads that do the same job have in common. */
#pragma once

#include "base/names.h"

/*
 * The label with a `*` for each number, address with its port, hexadecimal id or UUID. It is
 * written to `room`, which has the label's size and STRVIEW_PADDING more.
 */
struct strview label_pattern(struct strview label, char *room);
