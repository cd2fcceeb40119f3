/* What clients and the signal ask of a session, answered once the figures reach its time. */
#pragma once

#include "live/session.h"

/* Notes what has been asked. It comes before the poll, which then sees every earlier event. */
void commands_open(struct session *session);

/* A period begins or ends at exactly its time, so the drain stops there. */
uint64_t commands_next_edge(const struct session *session);

/* Both answer those that are due; with `last`, all. */
void commands_settle_questions(struct session *session, bool last);
void commands_settle_signals(struct session *session, bool last);
