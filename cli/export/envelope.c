#include "cli/export/envelope.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/protobuf.h"
#include "cli/export/key_values.h"
#include "cli/export/otlp.h"

static void put_resource(struct envelope *envelope)
{
	const struct buffer *given = &envelope->opts->settings->resource;
	const struct key_values list = {&envelope->request,
					OTLP_RESOURCE_ATTRIBUTES,
					{(const char *)given->bytes, given->size}};
	const struct run_view run = analyzer_run(envelope->analyzer);
	const size_t start = protobuf_begin(list.out, OTLP_RESOURCE_SPANS_RESOURCE);
	char host[HOST_NAME_MAX + 1] = "";

	key_values_put_own(&list);
	key_values_put_text(&list, "service.name",
			    run.program.size ? run.program : strview_of("unknown_service"));
	key_values_put_text(&list, "process.executable.name", run.program);
	if (run.pid)
		key_values_put_int(&list, "process.pid", run.pid);
	if (envelope->opts->is_local && !gethostname(host, HOST_NAME_MAX))
		key_values_put_text(&list, "host.name", strview_of(host));
	key_values_put_text(&list, "telemetry.sdk.name", strview_of("evtap"));
	key_values_put_text(&list, "telemetry.sdk.version", strview_of(EVTAP_VERSION));
	protobuf_end(list.out, start);
}

/* Sends the spans that lie in the first `size` bytes, which are all that have been counted. */
static void send_front(struct envelope *envelope, size_t size)
{
	struct buffer *request = &envelope->request;

	request->size = 0;

	const size_t all = protobuf_begin(request, OTLP_REQUEST_RESOURCE_SPANS);

	put_resource(envelope);

	const size_t spans = protobuf_begin(request, OTLP_RESOURCE_SPANS_SCOPE_SPANS),
		     scope = protobuf_begin(request, OTLP_SCOPE_SPANS_SCOPE);

	protobuf_put_text(request, OTLP_SCOPE_NAME, strview_of("evtap"));
	protobuf_put_text(request, OTLP_SCOPE_VERSION, strview_of(EVTAP_VERSION));
	protobuf_end(request, scope);
	buffer_append(request, envelope->spans.bytes, size);
	protobuf_end(request, spans);
	protobuf_end(request, all);

	const int err = request->failed || envelope->spans.failed
				? -ENOMEM
				: sender_add(envelope->opts->sender, request, envelope->count,
					     envelope->opts->is_saved);

	envelope->err = envelope->err ?: err;
	envelope->count = 0;
	buffer_drop_front(&envelope->spans, size);
}

void envelope_add(struct envelope *envelope, const struct trace_head *trace, struct strview fields,
		  bool has_remote_parent)
{
	const uint64_t id[2] = {htobe64(trace->id[0]), htobe64(trace->id[1])};
	struct buffer *out = &envelope->spans;
	const size_t before = out->size, start = protobuf_begin(out, OTLP_SCOPE_SPANS_SPANS);

	protobuf_put_bytes(out, OTLP_SPAN_TRACE_ID, id, sizeof(id));
	if (*trace->state.text)
		protobuf_put_text(out, OTLP_SPAN_TRACE_STATE, strview_of(trace->state.text));
	buffer_append(out, fields.bytes, fields.size);
	protobuf_put_fixed32(out, OTLP_SPAN_FLAGS,
			     trace->flags | OTLP_FLAG_SAMPLED | OTLP_FLAG_KNOWS_PARENT_PLACE |
				     (has_remote_parent ? OTLP_FLAG_PARENT_IS_REMOTE : 0));
	protobuf_end(out, start);
	/* Half a request leaves room for the resource. */
	if (before && out->size > sender_request_bytes(envelope->opts->sender) / 2)
		send_front(envelope, before);
	envelope->count++;
}

int envelope_send(struct envelope *envelope)
{
	if (envelope->count)
		send_front(envelope, envelope->spans.size);
	return envelope->err;
}

void envelope_finish(struct envelope *envelope)
{
	buffer_finish(&envelope->spans);
	buffer_finish(&envelope->request);
}
