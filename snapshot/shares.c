#include "snapshot/shares.h"

static struct share_row *row_for(struct share_counter *counter, uint32_t function)
{
	size_t place = (uintptr_t)map_get(&counter->places, function);

	if (!place) {
		if (!buffer_append(&counter->rows, &(struct share_row){function},
				   sizeof(struct share_row)))
			return NULL;
		place = BUFFER_COUNT(&counter->rows, struct share_row);
		counter->rows.failed |= !map_put(&counter->places, function, (void *)place);
	}
	return BUFFER_ITEMS(&counter->rows, struct share_row) + place - 1;
}

/* Until the ranking, a row's `zero` is the number of the last stack that had its function. */
void share_counter_add(struct share_counter *counter, const struct function_row *functions,
		       size_t function_count, const struct stack_row *stack, const uint32_t *frames)
{
	counter->samples += stack->samples;
	counter->cpu_ns += stack->cpu_ns;
	counter->stacks++;
	counter->functions = functions;
	for (size_t i = 0; i < stack->frames.count; i++) {
		const bool is_leaf = i + 1 == stack->frames.count;
		const uint32_t not_counted = FUNCTION_IS_SPAN | (is_leaf ? 0 : FUNCTION_IS_NOTE);
		struct share_row *row =
			frames[i] < function_count && !(functions[frames[i]].flags & not_counted)
				? row_for(counter, frames[i])
				: NULL;

		if (row && is_leaf) {
			row->self_samples += stack->samples;
			row->self_ns += stack->cpu_ns;
		}
		if (row && row->zero != counter->stacks) {
			row->zero = counter->stacks;
			row->total_samples += stack->samples;
			row->total_ns += stack->cpu_ns;
		}
	}
}

static int most_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_totals(const void *left, const void *right)
{
	const struct share_row *a = left, *b = right;

	return most_first(a->total_ns, b->total_ns) ?: most_first(b->function, a->function);
}

static int compare_selves(const void *left, const void *right)
{
	const struct share_row *a = left, *b = right;

	return most_first(a->self_ns, b->self_ns) ?: compare_totals(a, b);
}

void share_counter_rank(struct share_counter *counter, size_t most)
{
	struct share_row *rows = BUFFER_ITEMS(&counter->rows, struct share_row);
	const size_t count = BUFFER_COUNT(&counter->rows, struct share_row);
	size_t kept = 0;

	if (count > most)
		buffer_sort(&counter->rows, sizeof(*rows), compare_totals);
	for (size_t i = 0, own = 0; i < count; i++)
		rows[i].zero = counter->functions[rows[i].function].flags & FUNCTION_OWN
				       ? own++ < most
				       : i - own < most / 2;
	buffer_sort(&counter->rows, sizeof(*rows), compare_selves);
	for (size_t i = 0; i < count; i++) {
		if (i < most || rows[i].zero) {
			rows[kept] = rows[i];
			rows[kept++].zero = 0;
		}
	}
	counter->rows.size = kept * sizeof(*rows);
}

void share_counter_finish(struct share_counter *counter)
{
	buffer_finish(&counter->rows);
	map_finish(&counter->places);
}
