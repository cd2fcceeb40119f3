#include "cli/target/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/probe_options.h"
#include "cli/probes/probes.h"
#include "cli/target/selector.h"

/* A process is looked at in every refresh while it is young, and after that only now and then. */
#define YOUNG_NS (10 * NS_PER_S)
#define RETRY_NS (2 * NS_PER_S)

/* A process that has the library opens its log a moment before its socket. */
#define ATTACH_AGE_NS NS_PER_S

/* One TARGET. */
struct branch {
	struct selector selector;
	bool searches;          /* else its one member came when the group was opened */
	bool single;            /* it has one running member at a time */
	bool has_any;           /* the latest search met a member, if only another branch's */
	struct process_id head; /* the oldest process that it meant then, traced or not */
	unsigned run;
};

struct group {
	struct group_opts opts;
	struct buffer members; /* of struct member * */
	struct buffer refused; /* of struct process_id: those that could not be attached to */
	bool opening;          /* it may complain */
	bool left_out;
	uint64_t retry_ns;
	size_t branch_count;
	struct branch branches[];
};

size_t group_count(const struct group *group)
{
	return BUFFER_COUNT(&group->members, struct member *);
}

struct member *group_at(const struct group *group, size_t index)
{
	return BUFFER_ITEMS(&group->members, struct member *)[index];
}

void group_remove(struct group *group, size_t index)
{
	struct member **members = BUFFER_ITEMS(&group->members, struct member *);

	target_destroy(members[index]->target);
	free(members[index]);
	group->members.size -= sizeof(struct member *);
	for (size_t i = index; i < group_count(group); i++)
		members[i] = members[i + 1];
}

void group_destroy(struct group *group)
{
	if (!group)
		return;
	while (group_count(group))
		group_remove(group, group_count(group) - 1);
	buffer_finish(&group->members);
	buffer_finish(&group->refused);
	free(group);
}

bool group_may_grow(const struct group *group)
{
	for (const struct branch *at = group->branches; at < group->branches + group->branch_count;
	     at++)
		if (at->searches && (at->selector.kind != SELECT_PID || at->head.pid))
			return true;
	return false;
}

bool group_left_any_out(const struct group *group)
{
	return group->left_out;
}

/* Takes the target, even on failure. */
static bool add_member(struct group *group, const struct branch *branch, struct target *target)
{
	struct member *member = calloc(1, sizeof(*member));
	struct process process;

	if (!member || !buffer_append(&group->members, &member, sizeof(struct member *))) {
		free(member);
		target_destroy(target);
		return false;
	}
	*member = (struct member){target, branch->selector.text, .pid = target->pid,
				  .run = branch->run};
	if (target->pid && !process_read(target->pid, &process))
		member->born_ns = process.born_ns;
	snprintf(member->name, sizeof(member->name), "%s",
		 member->born_ns ? process.name : target->name);
	return true;
}

static bool has_member(const struct group *group, struct process_id id)
{
	for (size_t i = 0; i < group_count(group); i++)
		if (group_at(group, i)->pid == id.pid && group_at(group, i)->born_ns == id.born_ns)
			return true;
	return false;
}

static bool was_refused(const struct group *group, const struct process *process)
{
	for (size_t i = 0; i < BUFFER_COUNT(&group->refused, struct process_id); i++)
		if (process_is(process, BUFFER_ITEMS(&group->refused, struct process_id)[i]))
			return true;
	return false;
}

/* NULL if it is not traced, or cannot be watched just now. */
static struct target *open_process(struct group *group, const struct branch *branch,
				   const struct process *process)
{
	struct process_id id = process_id_of(process);
	struct target *target = NULL;

	if (was_refused(group, process))
		return NULL;

	int err = group->opening || process->age_ns > ATTACH_AGE_NS
			  ? target_reach_pid(id.pid, &target)
			  : target_try_pid(id.pid, &target);
	bool namesake = err == -EACCES && branch->selector.kind == SELECT_NAME;

	if (err == TARGET_COMPLAINED)
		buffer_append(&group->refused, &id, sizeof(id));
	if (err && err != -ENOENT && err != -ESRCH && !namesake && group->opening) {
		target_explain_pid(id.pid, err);
		group->left_out = true;
	}
	return err ? NULL : target;
}

static int compare_ages(const void *a, const void *b)
{
	const struct process *x = *(struct process *const *)a, *y = *(struct process *const *)b;

	return x->born_ns != y->born_ns ? (x->born_ns < y->born_ns ? -1 : 1) : x->pid - y->pid;
}

/* Appends what the branch means, oldest first. A member stays its own even once it is an orphan. */
static bool find_meant(const struct group *group, const struct branch *branch,
		       struct process_list *all, struct buffer *meant)
{
	bool *chosen = calloc(all->count + 1, sizeof(*chosen)), has_running = false;

	if (!chosen)
		return false;
	for (size_t i = 0; i < group_count(group); i++) {
		const struct member *member = group_at(group, i);
		const struct process *process = process_list_find(all, member->pid);

		if (process && !member->ended && member->text == branch->selector.text)
			has_running = chosen[process - all->items] = true;
	}
	selector_choose(&branch->selector, all, chosen);
	for (size_t i = 0; i < all->count; i++)
		if (chosen[i])
			buffer_append(meant, &(struct process *){&all->items[i]},
				      sizeof(struct process *));
	free(chosen);
	if (meant->size)
		qsort(meant->bytes, BUFFER_COUNT(meant, struct process *), sizeof(struct process *),
		      compare_ages);
	return has_running;
}

/* Under a wrapper, a service's own children are no rivals to it. */
static int refuse_rival(const struct branch *branch, const struct process_list *all, pid_t first,
			const struct process *rival)
{
	if (branch->selector.kind == SELECT_NAME)
		return complain("several traced processes are named '%s', such as %d and %d; give "
				"one's pid, or --children to merge them",
				branch->selector.name, first, rival->pid);
	for (const struct process *at = rival; (at = process_list_find(all, at->parent));)
		if (at->pid == first)
			return STATUS_DONE;
	return complain("process %d is not traced, but several under it are, such as %d and %d; "
			"give one's pid, or --children to merge them",
			branch->selector.root.pid, first, rival->pid);
}

static int search(struct group *group, struct branch *branch, struct process_list *all, bool retry)
{
	struct buffer meant = {0};
	bool has_running = find_meant(group, branch, all, &meant);
	bool strict = group->opening && !group->opts.patient;
	struct process **processes = BUFFER_ITEMS(&meant, struct process *);
	const struct process *head = process_list_find(all, branch->head.pid);
	int status = STATUS_DONE;
	pid_t first = 0;

	if (!has_running && (branch->single || !head || !process_is(head, branch->head)))
		branch->run++;
	branch->head = meant.size ? process_id_of(processes[0]) : (struct process_id){0};
	for (size_t i = 0; !status && i < BUFFER_COUNT(&meant, struct process *); i++) {
		if (branch->single && (has_running || (first && !strict)))
			break;
		if (has_member(group, process_id_of(processes[i]))) {
			branch->has_any = true;
			first = first ? first : processes[i]->pid;
			continue;
		}

		struct target *target = retry || processes[i]->age_ns < YOUNG_NS
						? open_process(group, branch, processes[i])
						: NULL;

		if (target && branch->single && first) {
			target_destroy(target);
			status = refuse_rival(branch, all, first, processes[i]);
		} else if (target && add_member(group, branch, target)) {
			branch->has_any = true;
			first = processes[i]->pid;
		}
	}
	buffer_finish(&meant);
	if (strict && !status && first && branch->single && branch->selector.kind == SELECT_PID)
		complain("process %d is not traced; taking process %d, which runs under it",
			 branch->selector.root.pid, first);
	return status;
}

static int search_all(struct group *group)
{
	struct process_list all = {0};
	bool retry = clock_now_ns() >= group->retry_ns;
	int status = STATUS_DONE;

	if (retry)
		group->retry_ns = clock_now_ns() + RETRY_NS;
	for (size_t i = 0; !status && i < group->branch_count; i++) {
		if (!group->branches[i].searches)
			continue;

		int err = all.count ? 0 : process_list_all(&all);

		if (err)
			return group->opening ? complain_of_listing(err) : STATUS_FAILED;
		status = search(group, &group->branches[i], &all, retry);
	}
	free(all.items);
	return status;
}

void group_refresh(struct group *group)
{
	for (size_t i = 0; i < group_count(group); i++) {
		struct member *member = group_at(group, i);

		if (member->pid && !member->ended)
			member->ended =
				process_state((struct process_id){member->pid, member->born_ns}) ==
				-ESRCH;
	}
	search_all(group);
}

/* Opens a TARGET that stands for one thing. A pid that is not traced stands for what is under it.
 */
static int open_branch(struct group *group, struct branch *branch, const char *text)
{
	struct selector *selector = &branch->selector;
	struct target *target = NULL;
	int status =
		selector_init(selector, text, group->opts.children || probe_options()->children);

	if (status)
		return status;
	for (const struct branch *earlier = group->branches; earlier < branch; earlier++)
		if (!strcmp(earlier->selector.text, text))
			return STATUS_DONE;
	if (selector->kind == SELECT_NOTHING) {
		status = target_open(text, &target);
	} else if (probes_are_wanted()) {
		status = target_open_probed(selector, &target);
	} else if (selector->kind == SELECT_PID && !selector->descendants) {
		if (has_member(group, selector->root))
			return STATUS_DONE;

		int err = target_reach_pid(selector->root.pid, &target);

		if (err && err != -ENOENT &&
		    !(err == -ESRCH && group->opts.single && group->opts.patient))
			return target_explain_pid(selector->root.pid, err);
		selector->descendants = err;
	}
	if (status)
		return status;
	if (target)
		return add_member(group, branch, target) ? STATUS_DONE : complain("out of memory");
	branch->searches = true;
	branch->single =
		group->opts.single && !group->opts.children && selector->kind != SELECT_UNIT;
	return STATUS_DONE;
}

int group_open(char *const *texts, size_t count, const struct group_opts *opts, struct group **out)
{
	struct group *group = calloc(1, sizeof(*group) + count * sizeof(*group->branches));
	int status = STATUS_DONE;

	if (!group)
		return complain("out of memory");
	*group = (struct group){.opts = *opts, .opening = true, .branch_count = count};
	for (size_t i = 0; !status && i < count; i++)
		status = open_branch(group, &group->branches[i], texts[i]);
	if (!status)
		status = search_all(group);
	for (size_t i = 0; !status && !opts->patient && i < count; i++)
		if (group->branches[i].searches && !group->branches[i].has_any)
			status = group->left_out ? STATUS_FAILED
						 : selector_complain(&group->branches[i].selector);
	group->opening = false;
	if (status)
		group_destroy(group);
	else
		*out = group;
	return status;
}

struct target *group_dissolve(struct group *group)
{
	if (group_count(group) != 1 || group_may_grow(group))
		return NULL;

	struct target *target = group_at(group, 0)->target;

	group_at(group, 0)->target = NULL;
	group_destroy(group);
	return target;
}
