/* Starts greeter.hs's runtime from C, with arguments that are not the process's own. */
#include <stdlib.h>

void hs_init(int *argc, char ***argv);
void hs_exit(void);
void greet(void);

int main(void)
{
	char *arguments[] = {"made-up", "+RTS", getenv("RTS_OPTION"), NULL}, **argv = arguments;
	int argc = arguments[2] ? 3 : 1;

	if (getenv("GHCRTS"))
		return EXIT_FAILURE;
	hs_init(&argc, &argv);
	greet();
	hs_exit();
	return EXIT_SUCCESS;
}
