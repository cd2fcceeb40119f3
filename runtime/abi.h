/* The public header's types, without the constructor that would start tracing. */
#pragma once

#define EVTAP_TYPES_ONLY
#include "include/evtap.h"
