/* What an OpenTelemetry receiver answers. */
#include "base/protobuf.h"
#include "tests/fuzz/fuzz.h"

static void find_fields(struct strview message, unsigned depth)
{
	for (unsigned field = 1; depth && field <= 3; field++) {
		const struct strview found = protobuf_find(message, field).bytes;

		REQUIRE(!found.size || (found.bytes > message.bytes &&
					found.bytes + found.size <= message.bytes + message.size));
		find_fields(found, depth - 1);
	}
}

void fuzz_protobuf(struct fuzz_input input)
{
	find_fields((struct strview){(const char *)input.at, input.size}, 2);
}
