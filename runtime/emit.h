/*
 * What the program's threads call, once the process has its rings. No lock, allocation or system
 * call, and a signal handler may interrupt any of these with another.
 */
#pragma once

#include "runtime/abi.h"

void emit_site(struct evtap_site *site, enum evtap_kind kind);
struct evtap_ticket emit_enter(struct evtap_site *site);
void emit_leave(struct evtap_site *site, struct evtap_ticket ticket);
void emit_counter(struct evtap_site *site, int64_t value);
void emit_text(const char *text);
void emit_text_attribute(struct evtap_site *site, const char *text);
void emit_integer_attribute(struct evtap_site *site, int64_t value);
void emit_real_attribute(struct evtap_site *site, double value);

/* What is no event yet, as ENTRY_TYPE_TRAFFIC: 8 to EVTAP_TEXT_MAX bytes. */
void emit_for_collector(uint16_t type, const void *bytes, uint32_t size);
