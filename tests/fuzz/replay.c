/* In place of libFuzzer: gives each file to the target once. Their paths must be absolute. */
#include "base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 1; i < argc; i++) {
		struct buffer input = {0};

		fprintf(stderr, "Running: %s\n", argv[i]);
		REQUIRE(!file_read(argv[i], &input));
		LLVMFuzzerTestOneInput(input.bytes, input.size);
		buffer_finish(&input);
	}
	return 0;
}
