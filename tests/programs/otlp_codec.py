"""Turns OTLP's messages into JSON and back, with OpenTelemetry's own package. A line for each."""
import json
import sys

from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service


def value_of(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [value_of(one) for one in value.array_value.values]
    return getattr(value, kind)


def pairs(attributes):
    found = {pair.key: value_of(pair.value) for pair in attributes}
    assert len(found) == len(attributes), "a key is there twice"
    return found


def decode(body):
    request = service.ExportTraceServiceRequest.FromString(body)
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size, "a field has the wrong number or type"
    return [{
        "resource": pairs(process.resource.attributes), "scope": scope.scope.name,
        "name": span.name, "kind": span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
        "trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex(),
        "state": span.trace_state, "flags": span.flags,
        "start": span.start_time_unix_nano, "end": span.end_time_unix_nano,
        "error": span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
        "attributes": pairs(span.attributes),
    } for process in request.resource_spans for scope in process.scope_spans
        for span in scope.spans]


def encode(partial):
    return service.ExportTraceServiceResponse(partial_success=partial).SerializeToString().hex()


for line in sys.stdin:
    asked = json.loads(line)
    print(json.dumps(decode(bytes.fromhex(asked)) if isinstance(asked, str) else encode(asked)),
          flush=True)
