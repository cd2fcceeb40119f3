/* Picks the target, gives it a folder and a stdout, and checks what it prints. */
#include <ftw.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/scratch.h"
#include "tests/fuzz/fuzz.h"

#define OUTPUT_MAX (64 << 20)

#define TARGET_ENTRY(name) {#name, fuzz_##name},
static const struct fuzz_target {
	const char *name;
	void (*run)(struct fuzz_input input);
} targets[] = {FOR_EACH_TARGET(TARGET_ENTRY)}, *chosen;

static char folder[PATH_MAX];

void fuzz_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

void fuzz_say_nothing(const char *format UNUSED, ...)
{
}

struct fuzz_input fuzz_take(struct fuzz_input *input, size_t size)
{
	struct fuzz_input front = {input->at, min_u64(size, input->size)};

	input->at += front.size;
	input->size -= front.size;
	return front;
}

uint8_t fuzz_byte(struct fuzz_input *input)
{
	return input->size ? *fuzz_take(input, 1).at : 0;
}

uint64_t fuzz_number(struct fuzz_input *input)
{
	uint64_t number = fuzz_byte(input);

	if (number < 0xc0)
		return number < 0x80 ? number % 4 : number - 0x80;
	if (number < 0xe0)
		return (1ULL << fuzz_byte(input) % 64) + number % 3 - 1;
	if (number < 0xf0)
		return UINT64_MAX - (number - 0xe0);
	for (int i = 0; i < 8; i++)
		number = number << 8 | fuzz_byte(input);
	return number;
}

char *fuzz_string(struct fuzz_input input)
{
	char *text = strndup(input.size ? (const char *)input.at : "", input.size);

	REQUIRE(text);
	return text;
}

void fuzz_check_output(enum output_kind kind)
{
	REQUIRE(!fflush(stdout));

	off_t size = lseek(STDOUT_FILENO, 0, SEEK_CUR);

	REQUIRE(size >= 0 && size < OUTPUT_MAX);

	uint8_t *bytes = malloc(size + 1);

	REQUIRE(bytes && pread(STDOUT_FILENO, bytes, size, 0) == size);
	if (kind != OUTPUT_BYTES)
		REQUIRE(!memchr(bytes, '\033', size) && !memchr(bytes, 0, size));
	if (kind == OUTPUT_JSON && size) {
		yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

		if (yajl_parse(parser, bytes, size) || yajl_complete_parse(parser))
			fuzz_fail((char *)yajl_get_error(parser, true, bytes, size), __FILE__,
				  __LINE__);
		yajl_free(parser);
	}
	free(bytes);
	REQUIRE(!fseek(stdout, 0, SEEK_SET));
}

static int remove_inner(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *place)
{
	return place->level ? remove(path) : 0;
}

static void remove_folder(void)
{
	rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (!name)
			puts(targets[i].name);
		else if (!strcmp(name, targets[i].name))
			chosen = &targets[i];
	}
	if (!name)
		exit(0);
	REQUIRE(chosen);
	setlocale(LC_CTYPE, "C.UTF-8");
	scratch_template(folder);
	REQUIRE(mkdtemp(folder) && !chdir(folder) && !atexit(remove_folder));
	REQUIRE(dup2(memfd_create("stdout", 0), STDOUT_FILENO) == STDOUT_FILENO);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	chosen->run((struct fuzz_input){bytes, size});
	REQUIRE(!nftw(folder, remove_inner, 8, FTW_DEPTH | FTW_PHYS));
	return 0;
}
