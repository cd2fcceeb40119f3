/* Our versions of library functions give what the libraries' own give. */
#include <dlfcn.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"
#include "base/search.h"
#include "tests/unit/random.h"

#define ASSERT_AS_IN_LIBM(function, ...)                                                           \
	do {                                                                                       \
		__typeof__(function) *volatile ours = function, *theirs = dlsym(libm, #function);  \
		const long double got = ours(__VA_ARGS__), wanted = theirs(__VA_ARGS__);           \
                                                                                                   \
		assert_true(got == wanted || (isnan(got) && isnan(wanted)));                       \
	} while (0)

static double pick_number(struct random *random)
{
	static const double edges[] = {0,        0.5, 0x1.fffffffffffffp-2, 0x1p52 - 0.5, 1e300,
				       INFINITY, NAN};
	const double size = random_one_in(random, 4)
				    ? edges[random_below(random, ARRAY_SIZE(edges))]
				    : (double)random_magnitude(random, 64) / 8;

	return random_one_in(random, 2) ? size : -size;
}

static void arithmetic_agrees_with_libm(UNUSED void **state)
{
	struct random random = random_start();
	void *libm = dlopen("libm.so.6", RTLD_NOW);

	assert_ptr_not_equal(dlsym(libm, "round"), round);
	for (int i = 0; i < 20000; i++) {
		const double left = pick_number(&random), right = pick_number(&random);

		ASSERT_AS_IN_LIBM(fmin, left, right);
		ASSERT_AS_IN_LIBM(fmax, left, right);
		ASSERT_AS_IN_LIBM(fminf, left, right);
		ASSERT_AS_IN_LIBM(fmaxf, left, right);
		ASSERT_AS_IN_LIBM(round, left);
		ASSERT_AS_IN_LIBM(sqrt, left);
		if (!(fabs(left) < 0x1p62))
			continue;
		ASSERT_AS_IN_LIBM(llround, left);
		ASSERT_AS_IN_LIBM(lround, left);
		ASSERT_AS_IN_LIBM(lroundf, left);
	}
}

static void search_agrees_with_memmem(UNUSED void **state)
{
	struct random random = random_start();
	char bytes[100];

	for (int i = 0; i < 100000; i++) {
		const size_t length = 1 + random_below(&random, 6);
		const size_t size = random_below(&random, sizeof(bytes) - length);
		const char *needle = bytes + sizeof(bytes) - length;

		for (size_t at = 0; at < sizeof(bytes); at++)
			bytes[at] = (char)random_below(&random, 4);
		assert_int_equal(search_bytes(bytes, size, needle, length),
				 memmem(bytes, size, needle, length) != NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_agrees_with_libm),
		cmocka_unit_test(search_agrees_with_memmem),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
