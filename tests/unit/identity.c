/* What /proc says of a process, also while that process ends. */
#include "live/socket/identity.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/macros.h"

/* With SIGCHLD ignored, each child is reaped as it exits, while we read of it. */
static void a_process_has_its_true_parent_until_it_is_gone(void **state UNUSED)
{
	signal(SIGCHLD, SIG_IGN);
	for (int i = 0; i < 300; i++) {
		const pid_t child = fork();
		struct identity identity;
		int err;

		if (!child)
			_exit(0);
		assert_true(child > 0);
		while (!(err = identity_read(child, &identity)))
			assert_int_equal(identity.parent, getpid());
		assert_int_equal(err, -ESRCH);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_has_its_true_parent_until_it_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
