#include "collector/probes/places.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "collector/probes/abi.h"
#include "collector/probes/exits.h"

#define NAME_SIZE 256

static size_t image_count(const struct places *places)
{
	return BUFFER_COUNT(&places->images, struct image *);
}

static const struct image *image_at(const struct places *places, size_t index)
{
	return BUFFER_ITEMS(&places->images, struct image *)[index];
}

/*
 * Adds a uprobe for the next site. `cookie` has its kind and flags. Returns false if it is there
 * already, under any name: a call must make only one span.
 */
static bool add_place(struct places *places, const struct image *image, uint64_t address,
		      uint64_t semaphore, uint32_t cookie)
{
	enum probe_kind kind = probe_kind_of(cookie);
	uint32_t site = BUFFER_COUNT(&places->sites, struct probe_site);
	bool on_return = kind == PROBE_RETURNED;
	struct uprobe place = {image->fd, on_return, image_offset(image, address),
			       semaphore ? image_offset(image, semaphore) : 0,
			       cookie + site * PROBE_KINDS};

	if (!on_return && !instruction_is_emulated(image, address))
		place.cookie |= PROBE_IS_STEPPED;
	for (size_t i = 0; i < BUFFER_COUNT(&places->uprobes, struct uprobe); i++) {
		const struct uprobe *other = &BUFFER_ITEMS(&places->uprobes, struct uprobe)[i];

		if (other->file_fd == image->fd && other->offset == place.offset &&
		    probe_kind_of(other->cookie) == kind &&
		    (probe_site_of(other->cookie) == site || probe_is_entry(kind)))
			return false;
	}
	return place.offset && buffer_append(&places->uprobes, &place, sizeof(place));
}

/* Returns whether any file has it. */
static bool add_probe(struct places *places, const char *provider, const char *name,
		      enum probe_kind kind)
{
	bool is_found = false;

	for (size_t i = 0; i < image_count(places); i++) {
		const struct image *image = image_at(places, i);
		const struct image_probe *probe = BUFFER_ITEMS(&image->probes, struct image_probe);

		for (size_t n = BUFFER_COUNT(&image->probes, struct image_probe); n--; probe++) {
			if (strcmp(probe->provider, provider) != 0 ||
			    strcmp(probe->name, name) != 0)
				continue;
			add_place(places, image, probe->address, probe->semaphore, kind);
			is_found = true;
		}
	}
	return is_found;
}

/* The whole words that both names start with, and the underscores after them. */
static int stem_length(const char *start, const char *done)
{
	int length = 0;

	for (int i = 0; start[i] && start[i] == done[i]; i++)
		length = start[i] == '_' ? i + 1 : length;
	return length;
}

static bool has_site(const struct places *places, const struct probe_site *site)
{
	const struct probe_site *other = BUFFER_ITEMS(&places->sites, struct probe_site);

	for (size_t n = BUFFER_COUNT(&places->sites, struct probe_site); n--; other++) {
		if (!strcmp(other->name, site->name))
			return true;
	}
	return false;
}

int places_add_usdt(struct places *places, const char *text, struct error *error)
{
	char names[3][NAME_SIZE + 8] = {""};
	struct probe_site site = {""};
	int end = 0;
	int count = sscanf(text, "%63[^:,]:%255[^,],%255[^,]%n,%255[^,]%n", site.category,
			   names[PROBE_START], names[PROBE_DONE], &end, names[PROBE_ABORT], &end) -
		    1;

	if (count < 2 || text[end] || !strcmp(names[PROBE_START], names[PROBE_DONE]))
		return error_set(error, -EBADMSG,
				 "--usdt '%s': expected a provider and two of its probes, "
				 "as in postgresql:query__start,query__done",
				 text);
	for (int kind = 0; kind < count; kind++) {
		if (!add_probe(places, site.category, names[kind], kind))
			return error_set(error, -ENOENT,
					 "process %d has no probe %s:%s; 'evtap list --probes %d' "
					 "shows what there is",
					 places->pid, site.category, names[kind], places->pid);
	}

	int stem = stem_length(names[PROBE_START], names[PROBE_DONE]);

	memcpy(site.name, names[PROBE_START], stem);
	snprintf(names[PROBE_ABORT], sizeof(*names), "%.*sabort", stem, site.name);
	if (count == 2 && strcmp(names[PROBE_ABORT], names[PROBE_DONE]) != 0 &&
	    strcmp(names[PROBE_ABORT], names[PROBE_START]) != 0)
		add_probe(places, site.category, names[PROBE_ABORT], PROBE_ABORT);
	while (stem && site.name[stem - 1] == '_')
		site.name[--stem] = '\0';
	if (!stem || has_site(places, &site))
		snprintf(site.name, sizeof(site.name), "%s", strchr(text, ':') + 1);
	buffer_append(&places->sites, &site, sizeof(site));
	return 0;
}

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

/* In these kernels a return probe makes a system call that a seccomp filter does not expect. */
static bool return_probes_can_kill(void)
{
	struct utsname kernel;

	return uname(&kernel) ||
	       (strverscmp(kernel.release, "6.11") >= 0 && strverscmp(kernel.release, "6.14") < 0);
}

static int add_body(struct places *places, const struct image *image,
		    const struct image_function *function, const char *name, struct error *error)
{
	struct exits exits;

	if (image->is_go)
		return error_set(error, -ENOTSUP,
				 "%s is a Go program, whose functions move from thread to thread: "
				 "--uprobe cannot time them",
				 image->path);
	if (function->is_ifunc)
		return error_set(error, -ENOTSUP,
				 "%s in %s only picks the code for this processor, and is never "
				 "called itself: probe a function that calls it",
				 name, image->path);

	int err = exits_find(image, function, &exits);
	bool by_return = exits.allows_return_probe && !return_probes_can_kill();
	enum probe_kind entry = by_return     ? PROBE_ENTER_SWAPPED
				: exits.loops ? PROBE_ENTER_LOOP
					      : PROBE_ENTER;
	bool is_new = add_place(places, image, function->address, 0, entry);

	if (is_new && by_return)
		add_place(places, image, function->address, 0, PROBE_RETURNED);
	for (size_t i = 0;
	     is_new && !by_return && i < BUFFER_COUNT(&exits.found, struct exit_point); i++) {
		const struct exit_point *way = &BUFFER_ITEMS(&exits.found, struct exit_point)[i];

		add_place(places, image, way->address, 0, way->cookie);
	}
	buffer_finish(&exits.found);
	return err ? error_set(error, err, "cannot find where %s returns: %s", name, strerror(-err))
		   : 0;
}

static int add_bodies(struct places *places, const struct image *image, struct probe_site *site,
		      struct error *error)
{
	const struct image_function *at = BUFFER_ITEMS(&image->functions, struct image_function);
	int err = 0;
	const struct image_function *ifunc = NULL;

	for (size_t n = BUFFER_COUNT(&image->functions, struct image_function); n--; at++) {
		if (err || !is_named(at->name, site->name))
			continue;
		if (at->is_ifunc)
			ifunc = at;
		else
			err = add_body(places, image, at, site->name, error);
		site->is_found = true;
	}
	return ifunc && !err ? add_body(places, image, ifunc, site->name, error) : err;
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

int places_add_function(struct places *places, const char *text, struct error *error)
{
	const char *colon = find_colon(text);
	struct probe_site site = {.category = "function"};
	struct image *given = NULL;
	char file[PATH_MAX];
	bool has_file = false;
	int err = 0;

	snprintf(file, sizeof(file), "%.*s", colon ? (int)(colon - text) : 0, text);
	snprintf(site.name, sizeof(site.name), "%s", colon ? colon + 1 : text);
	if (!*site.name)
		return error_set(error, -EBADMSG, "--uprobe '%s': expected [FILE:]FUNCTION", text);
	if (strchr(file, '/') &&
	    (err = images_add_path(&places->images, places->pid, file, &given)))
		return error_set(error, err, "cannot read %s: %s", file, strerror(-err));
	/* The program's own function hides a library's. */
	for (int libraries = 0; libraries < 2 && !site.is_found; libraries++) {
		for (size_t i = 0; !err && i < image_count(places); i++) {
			const struct image *image = image_at(places, i);

			if (image->is_program == libraries ||
			    (given ? image != given : *file && !is_called(image, file)))
				continue;
			has_file = true;
			err = add_bodies(places, image, &site, error);
		}
	}
	if (!err && !has_file)
		return error_set(
			error, -ENOENT,
			"process %d has loaded no file named %s; for one that it will load, "
			"give the path",
			places->pid, file);
	if (!err && !site.is_found)
		return error_set(
			error, -ENOENT,
			"%s has no function %s; 'evtap list --probes %d' shows what there is",
			*file ? file : "the process", site.name, places->pid);
	buffer_append(&places->sites, &site, sizeof(site));
	return err;
}

/*
 * Ends are set before starts, so that no span opens whose end we would miss. Also, of two uprobes
 * on one instruction, the kernel runs the newer one first.
 */
static int rank(const struct uprobe *uprobe)
{
	enum probe_kind kind = probe_kind_of(uprobe->cookie);

	if (uprobe->on_return)
		return 0;
	return kind == PROBE_START || probe_is_entry(kind) ? 2 : 1;
}

static int compare_uprobes(const void *a, const void *b)
{
	const struct uprobe *x = a, *y = b;

	return rank(x) != rank(y) ? rank(x) - rank(y) : x->file_fd - y->file_fd;
}

int places_seal(struct places *places)
{
	if (places->uprobes.size)
		qsort(places->uprobes.bytes, BUFFER_COUNT(&places->uprobes, struct uprobe),
		      sizeof(struct uprobe), compare_uprobes);
	return places->uprobes.failed || places->sites.failed ? -ENOMEM : 0;
}

void places_finish(struct places *places)
{
	buffer_finish(&places->uprobes);
	buffer_finish(&places->sites);
	images_finish(&places->images);
}
