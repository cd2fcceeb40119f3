/* Finds the Haskell threads that are stuck together. docs/threads.md gives the rules. */
#pragma once

#include "analyzer/state.h"
#include "snapshot/draft.h"

/* Adds a row of SNAPSHOT_HELD for each. Open spans must have been settled. */
void deadlocks_add_rows(struct draft *draft, struct analyzer *analyzer);
