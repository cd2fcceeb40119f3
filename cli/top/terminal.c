#include "cli/top/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/top/paint.h"

#define MOUSE_OFF "\033[?1006l\033[?1000l"

/* Set before `taken` is, and then only read, by the signal handler too. */
static struct {
	FILE *in, *out;
	int out_fd;
	SCREEN *screen;
	struct termios modes;
	struct sigaction
		other_on_stop; /* curses' while the view is closed, ours while it is open */
	char reset_codes[256]; /* undoes what curses has set */
	volatile sig_atomic_t taken;
} tty;

static void restore_and_die(int number)
{
	if (tty.taken) {
		tcsetattr(tty.out_fd, TCSANOW, &tty.modes);
		UNUSED ssize_t written =
			write(tty.out_fd, tty.reset_codes, strlen(tty.reset_codes));
	}
	raise(number); /* with the default action, once we return */
}

/* Before curses starts, or it would answer SIGINT and SIGTERM with an exit status of 1. */
static void catch_fatal_signals(void)
{
	static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
				       SIGTTOU, SIGURG,  SIGWINCH};
	const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
	struct sigaction old;
	sigset_t fatal;

	sigfillset(&fatal);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&fatal, harmless[i]);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&fatal, number) == 1 && !sigaction(number, NULL, &old) &&
		    old.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
}

static void compose_reset_codes(void)
{
	static const char *const capabilities[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};

	snprintf(tty.reset_codes, sizeof(tty.reset_codes), "%s", has_mouse() ? MOUSE_OFF : "");
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *text = tigetstr(capabilities[i]);
		size_t used = strlen(tty.reset_codes);

		/* What follows a '$' is a delay, which only tputs() understands. */
		if (text)
			snprintf(tty.reset_codes + used, sizeof(tty.reset_codes) - used, "%.*s",
				 (int)strcspn(text, "$"), text);
	}
}

static FILE *open_stream(FILE *standard, const char *mode)
{
	return isatty(fileno(standard)) ? standard : fopen("/dev/tty", mode);
}

int terminal_find(void)
{
	const char *type = getenv("TERM");
	int found;

	tty.in = open_stream(stdin, "re");
	tty.out = open_stream(stdout, "we");
	if (!tty.in || !tty.out)
		return complain(NO_TERMINAL);
	tty.out_fd = fileno(tty.out);

	if (setupterm(NULL, tty.out_fd, &found) != OK)
		return complain("this machine does not know the terminal TERM='%s'; try TERM=xterm",
				type ? type : "");

	bool can_move = tigetstr("cup");
	del_curterm(cur_term);
	if (!can_move)
		return complain("a terminal with TERM='%s' cannot show the view; 'evtap totals' "
				"prints the figures",
				type);
	return STATUS_DONE;
}

/* Curses' answer to Ctrl-Z takes the terminal back, which would stop us again in the background. */
static void swap_stop_action(void)
{
	struct sigaction next = tty.other_on_stop;

	sigaction(SIGTSTP, &next, &tty.other_on_stop);
}

int terminal_open(void)
{
	tcgetattr(tty.out_fd, &tty.modes);
	catch_fatal_signals();
	if (tty.screen) {
		swap_stop_action();
	} else {
		sigaction(SIGTSTP, NULL, &tty.other_on_stop);
		/* Curses would take these for the size, and ignore the terminal's own. */
		unsetenv("LINES");
		unsetenv("COLUMNS");
		tty.screen = newterm(NULL, tty.out, tty.in);
	}
	if (!tty.screen)
		return complain("cannot start curses on this terminal");
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	compose_reset_codes();
	tty.taken = true;

	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(25);
	mouseinterval(0);
	curs_set(0);
	paint_init();
	return STATUS_DONE;
}

void terminal_close(void)
{
	endwin();
	swap_stop_action();
	tty.taken = false;
}

int terminal_fd(void)
{
	return fileno(tty.in);
}

static int read_mouse(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return NO_KEY;
	if (event.bstate & BUTTON4_PRESSED)
		return SPECIAL(KEY_UP);
	if (event.bstate & BUTTON5_PRESSED)
		return SPECIAL(KEY_DOWN);
	return event.bstate & BUTTON1_PRESSED ? paint_key_at(event.y, event.x) : NO_KEY;
}

int terminal_read_key(void)
{
	int key = NO_KEY, kind;
	wint_t code;

	while (key == NO_KEY && (kind = get_wch(&code)) != ERR) {
		if (kind != KEY_CODE_YES)
			key = (int)code;
		else
			key = code == KEY_MOUSE ? read_mouse() : SPECIAL((int)code);
	}
	if (key == CONTROL('L'))
		clearok(curscr, true);
	if (key == SPECIAL(KEY_BACKSPACE) || key == CONTROL('H'))
		return BACKSPACE;
	return key == SPECIAL(KEY_ENTER) || key == '\r' ? '\n' : key;
}
