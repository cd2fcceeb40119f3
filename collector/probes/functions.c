#include "collector/probes/functions.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Specialised copies of the function match too. Its .cold and .part pieces do not. */
static bool is_named(const char *symbol, const char *wanted)
{
	char *demangled = image_demangle(symbol);
	const char *name = demangled ? demangled : symbol;
	size_t length = strlen(wanted);
	bool is_part = strstr(symbol, ".cold") || strstr(symbol, ".part.");
	bool matches = !strncmp(name, wanted, length) && strchr("(.@[ ", name[length]) &&
		       !strstr(name + length, ")::") && !is_part;

	free(demangled);
	return matches || (!strcmp(symbol, wanted) && !strstr(symbol, ".cold"));
}

/* libc stands for libc.so.6, and libssl.so for libssl.so.3. */
static bool is_called(const struct image *image, const char *file)
{
	const char *name = basename(image->path);

	return !strncmp(name, file, strlen(file)) && strchr(".- ", name[strlen(file)]);
}

/* The first colon that is not part of a C++ name, or NULL. */
static const char *find_colon(const char *text)
{
	const char *colon = text + strcspn(text, ":[");

	return *colon == ':' && colon[1] != ':' ? colon : NULL;
}

static void add_match(struct function_matches *out, const struct image *image,
		      const struct image_function *function, const char *name)
{
	struct function_match match = {image, function, strdup(name)};

	if (!match.name || !buffer_append(&out->all, &match, sizeof(match))) {
		out->all.failed = true;
		free(match.name);
	}
}

/* A glob goes by the name without parameters or a copy's suffix, and skips what has no calls. */
static void match_glob(const struct image *image, const struct image_function *function,
		       const char *glob, struct function_matches *out)
{
	static const char unnamed[] = "(anonymous namespace)";
	char *demangled = image_demangle(function->name), name[PROBE_NAME_SIZE];
	const char *whole = demangled ? demangled : function->name, *end = whole;

	while (!strncmp(end += strcspn(end, "(.@["), unnamed, strlen(unnamed)))
		end += strlen(unnamed);
	snprintf(name, sizeof(name), "%.*s", (int)(end - whole), whole);
	free(demangled);
	if (!fnmatch(glob, name, 0) && function->size && !function->is_ifunc &&
	    !image_is_haskell_code(image, function) && !strstr(function->name, ".part.") &&
	    is_named(function->name, name))
		add_match(out, image, function, name);
}

/* Returns whether there is such a file. The program's own function hides a library's. */
static bool search(const struct buffer *images, const struct image *given, const char *file,
		   const char *name, struct function_matches *out)
{
	bool has_file = false;

	for (int libraries = 0; libraries < 2 && !out->all.size; libraries++) {
		buffer_for_each (struct image *const, at, images) {
			const struct image *image = *at;

			if (image->is_program == libraries ||
			    (given ? image != given : *file && !is_called(image, file)))
				continue;
			has_file = true;
			buffer_for_each (const struct image_function, function, &image->functions) {
				if (out->is_glob)
					match_glob(image, function, name, out);
				else if (is_named(function->name, name))
					add_match(out, image, function, name);
			}
		}
	}
	return has_file;
}

static int compare_matches(const void *a, const void *b)
{
	return strcmp(((const struct function_match *)a)->name,
		      ((const struct function_match *)b)->name);
}

int functions_find(struct buffer *images, pid_t pid, const char *option, const char *text,
		   struct function_matches *out, struct error *error)
{
	const char *colon = find_colon(text), *name = colon ? colon + 1 : text;
	struct image *given = NULL;
	char file[PATH_MAX];

	*out = (struct function_matches){0};
	snprintf(file, sizeof(file), "%.*s", colon ? (int)(colon - text) : 0, text);
	if (!*name)
		return error_set(error, -EBADMSG, "--%s '%s': expected [FILE:]FUNCTION", option,
				 text);

	const int err = strchr(file, '/') ? images_add_path(images, pid, file, &given) : 0;

	if (err)
		return error_set(error, err, "cannot read %s: %s", file, strerror(-err));
	if (!search(images, given, file, name, out))
		return error_set(error, -ENOENT,
				 "process %d has not loaded a file named %s; if it will load it "
				 "later, give the full path",
				 pid, file);
	/* A C++ name may have a star of its own, so the name as it stands comes first. */
	out->is_glob = !out->all.size && strpbrk(name, "*?[");
	if (out->is_glob)
		search(images, given, file, name, out);
	if (out->all.failed)
		return error_set(error, -ENOMEM, "out of memory");
	if (!out->all.size)
		return error_set(
			error, -ENOENT,
			"%s has no function %s; 'evtap list --probes %d' lists the functions",
			*file ? file : "the process", name, pid);
	buffer_sort(&out->all, sizeof(struct function_match), compare_matches);
	buffer_for_each (const struct function_match, match, &out->all)
		out->name_count +=
			(uint8_t *)match == out->all.bytes || compare_matches(match - 1, match);
	return 0;
}

void function_matches_finish(struct function_matches *matches)
{
	buffer_for_each (struct function_match, match, &matches->all)
		free(match->name);
	buffer_finish(&matches->all);
}
