/* A child's name is its program and its subcommand. Any other argument may be a secret. */
#include "collector/requests/names.h"

#define WORD_MAX 24

/* Lists have a space on either side of each word. */
static const char shells[] = " sh bash dash ash ksh zsh ";

static const char with_subcommands[] =
	" apt apt-get aws az brew bundle cabal cargo conda darcs dnf docker gcloud gem gh git"
	" git-annex go helm hg ip kubectl nix npm openssl perf pip pip3 pnpm podman rclone restic"
	" stack svn systemctl terraform yarn ";

/* These are subcommands of any program. */
static const char verbs[] =
	" add apply blame build cat-file check checkout clean clone commit compile config convert"
	" create delete deploy diff download exec export fetch generate get import info init"
	" install list log logs ls-files ls-tree merge migrate pull push reload remove render"
	" restart rev-list rev-parse run search serve show start status stop sync test update"
	" upgrade upload verify version ";

static bool is_in(const char *list, struct strview word)
{
	char key[WORD_MAX + 2] = " ";

	if (word.size > WORD_MAX || memchr(word.bytes, ' ', word.size))
		return false;
	*(char *)mempcpy(key + 1, word.bytes, word.size) = ' ';
	return memmem(list, strlen(list), key, word.size + 2);
}

static bool has_only(struct strview word, const char *letters)
{
	for (size_t i = 0; i < word.size; i++) {
		if (!word.bytes[i] || !strchr(letters, word.bytes[i]))
			return false;
	}
	return word.size;
}

static struct strview take_word(struct strview *rest, char separator)
{
	const char *end = memchr(rest->bytes, separator, rest->size);
	const struct strview word = {rest->bytes, end ? (size_t)(end - rest->bytes) : rest->size};

	*rest = (struct strview){word.bytes + word.size + !!end, rest->size - word.size - !!end};
	return word;
}

static void name_command(struct strview program, struct strview rest, char separator,
			 struct name_text *text)
{
	const bool has_subcommands = is_in(with_subcommands, program);

	name_text_add(text, program.bytes, min_u64(program.size, 2 * WORD_MAX));
	/* A word after an option is its value, or the subcommand. So the next may be an argument.
	 */
	for (bool follows_option = false, is_sure = true; rest.size;) {
		const struct strview word = take_word(&rest, separator);

		if (is_in(verbs, word) ||
		    (has_subcommands && is_sure && !follows_option && word.size <= WORD_MAX &&
		     has_only(word, "abcdefghijklmnopqrstuvwxyz-") && *word.bytes != '-')) {
			NAME_TEXT_ADD(text, " ");
			name_text_add(text, word.bytes, word.size);
			return;
		}

		const bool is_option = word.size && *word.bytes == '-';

		if (!has_subcommands || !(is_option || follows_option))
			return;
		is_sure &= is_option;
		follows_option = is_option && !memchr(word.bytes, '=', word.size);
	}
}

void program_name(struct strview words, struct name_text *text)
{
	const struct strview program = take_word(&words, '\0');
	struct strview rest = words;

	text->size = 0;
	/* A shell that is given a command stands for the program that this starts with. */
	if (is_in(shells, program) && is_in(" -c ", take_word(&rest, '\0'))) {
		struct strview command = take_word(&rest, '\0'), first = take_word(&command, ' ');

		if (has_only(first, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
				    "/._+-") &&
		    !is_in(" cd exec exit for if while case set export trap . ", first)) {
			struct strview base = first;

			while (first.size)
				base = take_word(&first, '/');
			name_command(base, command, ' ', text);
			return;
		}
	}
	name_command(program, words, '\0', text);
}
