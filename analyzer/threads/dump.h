/* The rows of the thread dump, if the snapshot that is being built has one. */
#pragma once

#include "analyzer/state.h"
#include "snapshot/draft.h"

void dump_add_rows(struct draft *draft, const struct analyzer *analyzer);
