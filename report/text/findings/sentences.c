#include "report/text/findings/sentences.h"

static const struct {
	const char *name;
	struct phrase (*describe)(const struct snapshot *snapshot, const struct symptom *symptom);
} kinds[SYMPTOM_KINDS] = {
	[SYMPTOM_STALL] = {"stall", describe_stall},
	[SYMPTOM_ERRORS] = {"errors", describe_errors},
	[SYMPTOM_STUCK] = {"stuck", describe_outlier},
	[SYMPTOM_SLOW] = {"slow", describe_outlier},
	[SYMPTOM_CONVOY] = {"convoy", describe_convoy},
	[SYMPTOM_LEAK] = {"leak", describe_leak},
	[SYMPTOM_GC] = {"gc", describe_gc_advice},
	[SYMPTOM_DEADLOCK] = {"deadlock", describe_deadlock},
	[SYMPTOM_CONTENTION] = {"contention", describe_contention},
};

const char *describe_symptom_kind(enum symptom_kind kind)
{
	return kinds[kind].name;
}

struct phrase describe_symptom(const struct snapshot *snapshot, const struct symptom *symptom)
{
	return kinds[symptom->kind].describe(snapshot, symptom);
}
