#include "collector/probes/places.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "collector/probes/abi.h"
#include "collector/probes/exits.h"

#define NAME_SIZE 256

static size_t site_count(const struct places *places)
{
	return BUFFER_COUNT(&places->sites, struct probe_site);
}

/*
 * Adds a uprobe for the next site. `cookie` has its kind and flags. Returns false if it is there
 * already, under any name: a call must make only one span.
 */
static bool add_place(struct places *places, const struct image *image, uint64_t address,
		      uint64_t semaphore, uint32_t cookie)
{
	enum probe_kind kind = probe_kind_of(cookie);
	uint32_t site = site_count(places);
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

/* `reads` gets the part of a cookie that names the plan. Places that read alike share one. */
static int add_plan(struct places *places, const struct site_values *values, enum probe_kind kind,
		    const struct image *image, const struct image_probe *probe, uint32_t *reads,
		    struct error *error)
{
	struct probe_plan plan;
	const int err = values_plan(values, kind == PROBE_START || kind == PROBE_ENTER, image,
				    probe, &plan, error);
	size_t at = 0;

	*reads = 0;
	if (err || (!plan.has_key && !plan.count))
		return err;
	while (at < places->plans.size &&
	       memcmp(places->plans.bytes + at, &plan, sizeof(plan)) != 0)
		at += sizeof(plan);

	const uint32_t number = at / sizeof(plan) + 1;

	if (number == PROBE_PLANS)
		return error_set(error, -E2BIG,
				 "the probes read values in more than %d different ways; use fewer "
				 "probes or values",
				 PROBE_PLANS - 1);
	if (at == places->plans.size)
		buffer_append(&places->plans, &plan, sizeof(plan));
	*reads = number << PROBE_PLAN_SHIFT;
	return 0;
}

static int add_probe(struct places *places, const struct probe_site *site, const char *name,
		     enum probe_kind kind, struct error *error)
{
	bool is_found = false;

	buffer_for_each (struct image *const, image, &places->images) {
		buffer_for_each (const struct image_probe, probe, &(*image)->probes) {
			uint32_t reads;

			if (strcmp(probe->provider, site->category) != 0 ||
			    strcmp(probe->name, name) != 0)
				continue;

			const int err =
				add_plan(places, &site->values, kind, *image, probe, &reads, error);

			if (err)
				return err;
			add_place(places, *image, probe->address, probe->semaphore, kind | reads);
			is_found = true;
		}
	}
	return is_found ? 0
			: error_set(error, -ENOENT,
				    "process %d has no probe %s:%s; 'evtap list --probes %d' lists "
				    "the probes",
				    places->pid, site->category, name, places->pid);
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

static int add_usdt(struct places *places, const char *text, struct probe_site *site,
		    struct error *error)
{
	char names[3][NAME_SIZE + 8] = {""};
	int end = 0;
	int count = sscanf(text, "%63[^:,]:%255[^,],%255[^,]%n,%255[^,]%n", site->category,
			   names[PROBE_START], names[PROBE_DONE], &end, names[PROBE_ABORT], &end) -
		    1;

	if (count < 2 || text[end] || !strcmp(names[PROBE_START], names[PROBE_DONE]))
		return error_set(error, -EBADMSG,
				 "--usdt '%s': expected a provider and two of its probes, "
				 "as in postgresql:query__start,query__done",
				 text);
	for (int kind = 0; kind < count; kind++) {
		const int err = add_probe(places, site, names[kind], kind, error);

		if (err)
			return err;
	}

	int stem = stem_length(names[PROBE_START], names[PROBE_DONE]);

	memcpy(site->name, names[PROBE_START], stem);
	snprintf(names[PROBE_ABORT], sizeof(*names), "%.*sabort", stem, site->name);
	if (count == 2 && strcmp(names[PROBE_ABORT], names[PROBE_DONE]) != 0 &&
	    strcmp(names[PROBE_ABORT], names[PROBE_START]) != 0)
		add_probe(places, site, names[PROBE_ABORT], PROBE_ABORT,
			  error); /* if it can be had */
	while (stem && site->name[stem - 1] == '_')
		site->name[--stem] = '\0';
	if (!stem || has_site(places, site))
		snprintf(site->name, sizeof(site->name), "%s", strchr(text, ':') + 1);
	buffer_append(&places->sites, site, sizeof(*site));
	return 0;
}

/* In these kernels a return probe makes a system call that a seccomp filter does not expect. */
static bool return_probes_can_kill(void)
{
	struct utsname kernel;

	return uname(&kernel) ||
	       (strverscmp(kernel.release, "6.11") >= 0 && strverscmp(kernel.release, "6.14") < 0);
}

/* Free `exits->found` either way. */
static int find_exits(const struct function_match *match, struct exits *exits, struct error *error)
{
	const int err = exits_find(match->image, match->function, exits);

	return err ? error_set(error, err, "cannot find where %s returns: %s", match->name,
			       strerror(-err))
		   : 0;
}

/* Each call is a span. `reads` is the part of a cookie that has the plan. */
static int add_call(struct places *places, const struct function_match *match, uint32_t reads,
		    struct error *error)
{
	const struct image *image = match->image;
	const uint64_t address = match->function->address;
	struct exits exits;
	int err = find_exits(match, &exits, error);
	bool by_return = exits.allows_return_probe && !return_probes_can_kill();
	enum probe_kind entry = by_return     ? PROBE_ENTER_SWAPPED
				: exits.loops ? PROBE_ENTER_LOOP
					      : PROBE_ENTER;
	bool is_new = add_place(places, image, address, 0, entry | reads);

	if (is_new && by_return)
		add_place(places, image, address, 0, PROBE_RETURNED);
	buffer_for_each (const struct exit_point, way, &exits.found) {
		if (is_new && !by_return)
			add_place(places, image, way->address, 0, way->cookie);
	}
	buffer_finish(&exits.found);
	return err;
}

static int add_returns(struct places *places, const struct function_match *match, uint32_t cookie,
		       struct error *error)
{
	struct exits exits;
	int err = find_exits(match, &exits, error);

	buffer_for_each (const struct exit_point, way, &exits.found) {
		if (probe_kind_of(way->cookie) == PROBE_TAIL_CALL)
			err = error_set(error, -ENOTSUP,
					"%s may end by jumping to another function, so its retval "
					"cannot be read; probe that other function instead",
					match->name);
		add_place(places, match->image, way->address, 0, cookie);
	}
	buffer_finish(&exits.found);
	return err;
}

/* `kind` is PROBE_ENTER for whole calls, or else PROBE_START or PROBE_DONE. */
static int add_function(struct places *places, const struct function_match *match,
			const struct site_values *values, enum probe_kind kind, struct error *error)
{
	uint32_t reads;

	if (match->image->is_go)
		return error_set(error, -ENOTSUP,
				 "%s is a Go program, whose functions move from thread to thread: "
				 "--uprobe cannot time them",
				 match->image->path);
	if (match->function->is_ifunc)
		return error_set(error, -ENOTSUP,
				 "%s in %s only picks the code for this processor, and is never "
				 "called itself: probe a function that calls it",
				 match->name, match->image->path);

	const int err = add_plan(places, values, kind, match->image, NULL, &reads, error);

	if (err)
		return err;
	if (kind == PROBE_ENTER)
		return add_call(places, match, reads, error);
	if (kind == PROBE_START && values_start_at_return(values))
		return add_returns(places, match, kind | reads, error);
	add_place(places, match->image, match->function->address, 0, kind | reads);
	return 0;
}

/* Each name is a site, unless all its functions have one already. */
static int add_calls(struct places *places, const struct function_matches *matches,
		     struct probe_site *site, struct error *error)
{
	size_t size_before = places->uprobes.size;

	buffer_for_each (const struct function_match, match, &matches->all) {
		const int err = add_function(places, match, &site->values, PROBE_ENTER, error);

		if (err)
			return err;
		if (match + 1 != buffer_end(&matches->all) && !strcmp(match->name, match[1].name))
			continue;
		snprintf(site->name, sizeof(site->name), "%s", match->name);
		if (places->uprobes.size > size_before)
			buffer_append(&places->sites, site, sizeof(*site));
		size_before = places->uprobes.size;
	}
	return 0;
}

static int add_ends(struct places *places, const struct function_matches *matches,
		    struct probe_site *site, enum probe_kind kind, struct error *error)
{
	const size_t length = strlen(site->name);
	int err =
		matches->is_glob
			? error_set(
				  error, -EBADMSG,
				  "--until needs one function at each end of the span, not a glob")
			: 0;

	buffer_for_each (const struct function_match, match, &matches->all) {
		err = err ? err : add_function(places, match, &site->values, kind, error);
		snprintf(site->name + length, sizeof(site->name) - length, "%s%s",
			 length ? ".." : "", match->name);
	}
	return err;
}

static bool share_a_function(const struct function_matches *a, const struct function_matches *b)
{
	buffer_for_each (const struct function_match, x, &a->all) {
		buffer_for_each (const struct function_match, y, &b->all) {
			if (x->image == y->image && x->function->address == y->function->address)
				return true;
		}
	}
	return false;
}

static int add_from_to(struct places *places, const struct function_matches *starts,
		       const char *until, struct probe_site *site, struct error *error)
{
	struct function_matches ends;
	int err = functions_find(&places->images, places->pid, "until", until, &ends, error);

	err = err ? err : add_ends(places, starts, site, PROBE_START, error);
	err = err ? err : add_ends(places, &ends, site, PROBE_DONE, error);
	if (!err && share_a_function(starts, &ends))
		err = error_set(error, -EBADMSG,
				"--until '%s': the span cannot start and end at the same function",
				until);
	buffer_append(&places->sites, site, sizeof(*site));
	function_matches_finish(&ends);
	return err;
}

static int add_uprobe(struct places *places, const struct probe_spec *spec, struct probe_site *site,
		      struct error *error)
{
	struct function_matches matches;
	int err =
		functions_find(&places->images, places->pid, "uprobe", spec->text, &matches, error);

	strcpy(site->category, "function");
	if (!err && spec->until)
		err = add_from_to(places, &matches, spec->until, site, error);
	else if (!err && site_count(places) + matches.name_count > PROBE_SITES_MAX)
		err = error_set(error, -E2BIG,
				"--uprobe '%s' matches %zu functions, but a command can probe at "
				"most %d; use a narrower pattern",
				spec->text, matches.name_count, PROBE_SITES_MAX);
	else if (!err)
		err = add_calls(places, &matches, site, error);
	function_matches_finish(&matches);
	return err;
}

int places_add(struct places *places, const struct probe_spec *spec, struct error *error)
{
	struct probe_site site = {""};
	const int err = values_parse(spec, &site.values, error);

	if (err)
		return err;
	if (site_count(places) == PROBE_SITES_MAX)
		return error_set(error, -E2BIG,
				 "no room for '%s': a command can have at most %d probes, and each "
				 "function that a glob matches counts as one",
				 spec->text, PROBE_SITES_MAX);
	return spec->is_usdt ? add_usdt(places, spec->text, &site, error)
			     : add_uprobe(places, spec, &site, error);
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
	return places->uprobes.failed || places->plans.failed || places->sites.failed ? -ENOMEM : 0;
}

void places_finish(struct places *places)
{
	buffer_finish(&places->uprobes);
	buffer_finish(&places->sites);
	buffer_finish(&places->plans);
	images_finish(&places->images);
}
