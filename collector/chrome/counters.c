#include "collector/chrome/counters.h"

#include <stdio.h>

#define MOST_COUNTERS 65536
#define COUNTERS_BYTES (8 << 20)

struct counter_stem {
	struct name name;
	size_t process_count;
};

void chrome_counters_init(struct chrome_counters *counters)
{
	counters->all =
		(struct names){sizeof(struct chrome_counter), MOST_COUNTERS, COUNTERS_BYTES};
	counters->stems =
		(struct names){sizeof(struct counter_stem), MOST_COUNTERS, COUNTERS_BYTES};
}

void chrome_counters_finish(struct chrome_counters *counters)
{
	names_finish(&counters->all);
	names_finish(&counters->stems);
}

static char *append(char *at, const char *before, struct strview text, const char *after)
{
	return text.size ? stpcpy(mempcpy(stpcpy(at, before), text.bytes, text.size), after) : at;
}

/* Each value is a counter of its own: "NAME[ID] KEY", or less where there is no id or no need. */
struct chrome_counter *chrome_counters_note(struct chrome_counters *counters,
					    const struct chrome_event *event, struct strview key,
					    struct decimal value)
{
	const struct strview *texts = event->texts;
	size_t count = names_count(&counters->all);
	char bytes[COUNTER_NAME_BYTES] = "";
	char *end = append(bytes, "", texts[CHROME_NAME], "");

	end = append(end, "[", texts[texts[CHROME_ID].size ? CHROME_ID : CHROME_LOCAL_ID], "]");
	if (strcmp(key.bytes, "value") != 0)
		end = append(end, " ", key, "");

	struct strview name = {bytes, end - bytes};
	struct chrome_counter *counter =
		(void *)names_intern(&counters->all, name, texts[CHROME_PID]);

	if (!counter)
		return NULL;
	if (counter->name.index == count) {
		struct counter_stem *stem =
			(void *)names_intern(&counters->stems, name, (struct strview){0});

		if (!stem)
			return NULL;
		stem->process_count++;
	}

	int64_t whole = value.digits / decimal_unit(value.places);

	counter->largest =
		max_u64(counter->largest, whole < 0 ? -(uint64_t)whole : (uint64_t)whole);
	counter->places = max_u64(counter->places, value.places);
	return counter;
}

struct strview chrome_counter_title(const struct chrome_counters *counters,
				    const struct chrome_counter *counter,
				    char title[COUNTER_NAME_BYTES])
{
	const struct name *name = &counter->name;
	const struct counter_stem *stem =
		(void *)names_find(&counters->stems, name->text, (struct strview){0});
	char *end = append(title, "", name->text, "");

	if (stem && stem->process_count > 1)
		end = append(end, " (pid ", name->category, ")");
	memset(end, 0, STRVIEW_PADDING);
	return (struct strview){title, end - title};
}

unsigned chrome_counter_places(const struct chrome_counter *counter, unsigned wanted)
{
	while (wanted && counter->largest >= (uint64_t)(INT64_MAX / decimal_unit(wanted)))
		wanted--;
	return wanted;
}
