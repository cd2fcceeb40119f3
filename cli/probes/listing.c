#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/probes/probes.h"
#include "collector/probes/image.h"
#include "collector/probes/kernel.h"
#include "collector/probes/libraries.h"

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_line(struct buffer *lines, const char *option, const char *owner, const char *name)
{
	char *line;

	if (asprintf(&line, "%-8s %s:%s", option, owner, name) < 0)
		lines->failed = true;
	else if (!buffer_append(lines, &line, sizeof(line)))
		free(line);
}

/* Sorted, and none twice. Frees them. */
static void print_lines(struct buffer *lines)
{
	char **all = BUFFER_ITEMS(lines, char *);
	size_t count = BUFFER_COUNT(lines, char *);

	if (count)
		qsort(all, count, sizeof(*all), compare_lines);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count || strcmp(all[i], all[i + 1]) != 0) {
			text_write(stdout, all[i], TEXT_TERMINAL);
			putchar('\n');
		}
		free(all[i]);
	}
	lines->size = 0;
}

static void add_functions(struct buffer *lines, const struct image *image)
{
	const struct image_function *at = BUFFER_ITEMS(&image->functions, struct image_function);

	for (size_t n = BUFFER_COUNT(&image->functions, struct image_function); n--; at++) {
		char *demangled = image_demangle(at->name);

		if (!at->is_ifunc && !image->is_go && !strstr(at->name, ".cold") &&
		    !image_is_haskell_code(image, at))
			add_line(lines, "--uprobe", basename(image->path),
				 demangled ? demangled : at->name);
		free(demangled);
	}
}

int probes_list(pid_t pid)
{
	struct buffer images = {0}, lines = {0};
	struct error error;

	if (libelf_load(&error))
		return complain("%s", error.text);

	int err = images_add_mapped(&images, pid);
	size_t count = err ? 0 : BUFFER_COUNT(&images, struct image *);

	for (size_t i = 0; i < count; i++) {
		const struct buffer *probes = &BUFFER_ITEMS(&images, struct image *)[i]->probes;
		const struct image_probe *probe = BUFFER_ITEMS(probes, struct image_probe);

		for (size_t n = BUFFER_COUNT(probes, struct image_probe); n--; probe++)
			add_line(&lines, "--usdt", probe->provider, probe->name);
	}
	print_lines(&lines);
	for (size_t i = 0; i < count; i++) {
		add_functions(&lines, BUFFER_ITEMS(&images, struct image *)[i]);
		print_lines(&lines);
	}

	int status = err && kernel_explain(pid, err, &error)
			     ? complain("%s", error.text)
			     : finish_output(lines.failed ? -ENOMEM : 0);

	buffer_finish(&lines);
	images_finish(&images);
	return status;
}
