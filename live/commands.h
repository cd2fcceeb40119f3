/*
 * Serves the requests of clients, and the snapshot signal. Each is answered once the figures
 * include every event from before it arrived.
 */
#pragma once

#include "live/session.h"

/* Takes in new requests and signals. Call it before a poll, which then sees every earlier event. */
void commands_receive(struct session *session);

/* The next time at which a period or a recording begins or ends. A drain must stop there. */
uint64_t commands_next_edge(const struct session *session);

/* Both answer those that are due; with `last`, all. */
void commands_answer_clients(struct session *session, bool last);
void commands_answer_signals(struct session *session, bool last);

/* Whether a client waits for a REQUEST_SAMPLED_PERIOD. */
bool commands_need_samples(const struct session *session);
