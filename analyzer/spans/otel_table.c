#include "analyzer/spans/otel_table.h"

#include <stdlib.h>

#include "analyzer/spans/outer.h"

void otel_forget_id(struct analyzer *analyzer, const struct span *span)
{
	if (span->otel->flags & OTEL_HAS_ID &&
	    map_get(&analyzer->otel.by_id, span->otel->id) == span)
		map_remove(&analyzer->otel.by_id, span->otel->id);
}

void otel_leave_outer(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (!thread->works_for)
		return;
	if (thread->top)
		span_count_busy_child(analyzer, thread->works_for, -1);
	cds_list_del(&thread->siblings);
	thread->works_for = NULL;
}

void otel_on_close(struct analyzer *analyzer, struct span *span)
{
	if (span->otel->flags & OTEL_IS_ADOPTED)
		otel_leave_outer(analyzer, span->thread);
	if (span->otel->flags & OTEL_HAS_SERIAL)
		map_remove(&analyzer->otel.by_serial, span->otel->serial);
	otel_forget_id(analyzer, span);
	free(span->otel);
	span->otel = NULL;
}
