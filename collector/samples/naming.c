#include "collector/samples/naming.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/thread.h"
#include "collector/samples/code_files.h"
#include "eventlog/schema.h"

struct naming_thread {
	struct thread thread;
	MAILBOX(struct naming_message) messages;
	struct naming_message end;

	/* The thread's own. */
	struct code_files files;
	struct demangler demangler;
};

static void open_object(struct naming_thread *naming, struct naming_job *job,
			struct code_object *object)
{
	const char *name = basename(object->path);

	object->is_opened = true;
	object->file = code_files_get(&naming->files, job->maps.pid, object);
	if (*job->notice)
		return;
	if (!object->file)
		snprintf(job->notice, sizeof(job->notice),
			 "functions in %.200s have no names, because the file was replaced or "
			 "cannot be read",
			 name);
	else if (object->is_program && !object->file->index.symbols.has_locals)
		snprintf(job->notice, sizeof(job->notice), "%.200s" STRIPPED_NOTICE, name);
}

static void name_whole_object(struct name_answer *answer)
{
	const struct name_query *query = &answer->query;

	answer->found = (struct code_name){.end = query->is_other ? 0 : UINT64_MAX};
	if (query->object)
		snprintf(answer->found.name, CODE_NAME_SIZE, "%scode in %.255s",
			 query->is_other ? "other " : "", basename(query->object->path));
	else
		snprintf(answer->found.name, CODE_NAME_SIZE, "(unknown code)");
	answer->found.flags = FUNCTION_UNNAMED;
}

static void answer_query(struct naming_thread *naming, struct naming_job *job,
			 struct name_answer *answer)
{
	const uint64_t position = answer->query.position, offset = (position + 1) / 2;
	struct code_object *object = answer->query.object;

	if (object && object->inode && !object->is_opened)
		open_object(naming, job, object);

	const struct code_file *file = object ? object->file : NULL;

	if (file)
		answer->build_id = file->layout.build_id;
	if (!file || answer->query.is_other) {
		name_whole_object(answer);
		return;
	}
	if (!elf_file_code_address(&file->layout, offset, &answer->address)) {
		name_whole_object(answer);
		answer->found.end = 0;
		return;
	}

	const struct code_namer namer = {&file->index, &naming->demangler, object->is_program};
	const uint64_t shift = 2 * (answer->address - offset);

	code_name_find(&answer->found, &namer, position + shift);
	answer->found.start -= shift;
	answer->found.end -= shift;
}

static void free_job(struct naming_job *job)
{
	code_maps_finish(&job->maps);
	buffer_finish(&job->answers);
	free(job);
}

static void run(void *context)
{
	struct naming_thread *naming = context;

	for (struct naming_message *message; (message = mailbox_wait(&naming->messages))->job;) {
		struct naming_job *job = message->job;

		if (message == &job->discard) {
			buffer_for_each (struct code_object *, object, &job->maps.objects)
				code_files_release(&naming->files, (*object)->file);
			free_job(job);
			continue;
		}
		buffer_for_each (struct name_answer, answer, &job->answers)
			answer_query(naming, job, answer);
		/* Pairs with the acquire in frames.c, which then reads the answers. */
		atomic_store_explicit(&job->is_done, true, memory_order_release);
		bell_ring(&job->done);
	}
	code_files_finish(&naming->files);
}

struct naming_thread *naming_create(bool may_load_libraries)
{
	struct naming_thread *naming = calloc(1, sizeof(*naming));

	if (!naming)
		return NULL;
	naming->demangler.may_load_libraries = may_load_libraries;
	if (!thread_start(&naming->thread, "evtap-names", run, naming))
		return naming;
	free(naming);
	return NULL;
}

void naming_destroy(struct naming_thread *naming)
{
	if (!naming)
		return;
	mailbox_send(&naming->messages, &naming->end);
	thread_join(&naming->thread);
	free(naming);
}

void naming_send(struct naming_thread *naming, struct naming_job *job)
{
	job->ask.job = job;
	atomic_store_explicit(&job->is_done, false, memory_order_relaxed);
	mailbox_send(&naming->messages, &job->ask);
}

void naming_discard(struct naming_thread *naming, struct naming_job *job)
{
	job->discard.job = job;
	if (naming)
		mailbox_send(&naming->messages, &job->discard);
	else
		free_job(job);
}
