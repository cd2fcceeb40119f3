/* A sentence for each kind of finding, with what matters most at its start. */
#pragma once

#include "report/text/describe_causes.h"

struct phrase describe_stall(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_errors(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_outlier(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_convoy(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_gc_advice(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_deadlock(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_contention(const struct snapshot *snapshot, const struct symptom *symptom);
struct phrase describe_leak(const struct snapshot *snapshot, const struct symptom *symptom);
