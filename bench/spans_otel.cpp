/* A span with three attributes in opentelemetry-cpp. Its batch processor's exporter discards them.
 */
#include <atomic>

#include <opentelemetry/sdk/trace/batch_span_processor_factory.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/exporter.h>
#include <opentelemetry/sdk/trace/span_data.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include "bench/spans_timing.h"

namespace otel = opentelemetry;
namespace sdk = otel::sdk::trace;

static std::atomic<long> exported;
static otel::nostd::shared_ptr<otel::trace::Tracer> tracer;
static const char *volatile forty_bytes = "/api/v2/customers/8842/orders?page=12345";

struct Discarder : sdk::SpanExporter {
	std::unique_ptr<sdk::Recordable> MakeRecordable() noexcept override
	{
		return std::make_unique<sdk::SpanData>();
	}

	otel::sdk::common::ExportResult
	Export(const otel::nostd::span<std::unique_ptr<sdk::Recordable>> &spans) noexcept override
	{
		exported += static_cast<long>(spans.size());
		return otel::sdk::common::ExportResult::kSuccess;
	}

	bool ForceFlush(std::chrono::microseconds) noexcept override
	{
		return true;
	}

	bool Shutdown(std::chrono::microseconds) noexcept override
	{
		return true;
	}
};

int main()
{
	sdk::BatchSpanProcessorOptions options;

	options.max_queue_size = 2 * BURST_TURNS; /* so that it drops none */
	options.schedule_delay_millis = std::chrono::milliseconds(20);

	sdk::TracerProvider provider(
		sdk::BatchSpanProcessorFactory::Create(std::make_unique<Discarder>(), options));

	tracer = provider.GetTracer("bench");
	print_cost_resting(
		"cost",
		[](long turns) {
			while (turns--) {
				const char *url = forty_bytes;
				auto span = tracer->StartSpan("span");

				span->SetAttribute("url", url);
				span->SetAttribute("bytes", turns);
				span->SetAttribute("status", 200);
				span->End();
			}
		},
		LONG_REST_US);
	provider.ForceFlush();
	tracer = nullptr;
	printf("discarded %ld\n", BURSTS * BURST_TURNS - exported);
	return finish(exported);
}
