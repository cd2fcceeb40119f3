#include "collector/probes/cost.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "base/clock.h"

#define ROUNDS 8
#define CALLS_PER_ROUND 16

/* In assembly, as the first instruction decides the cost. */
void probe_cost_emulated(void);
void probe_cost_stepped(void);
__asm__(".pushsection .text\n"
	".globl probe_cost_emulated, probe_cost_stepped\n"
	".hidden probe_cost_emulated, probe_cost_stepped\n"
	"probe_cost_emulated: nop; ret\n"
	"probe_cost_stepped: xor %eax, %eax; ret\n"
	".popsection");

/* Turns an address in the program, which is the first object, into an offset in its file. */
static int to_file_offset(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
	uint64_t *place = context, address = *place - object->dlpi_addr;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			*place = address - segment->p_vaddr + segment->p_offset;
	}
	return 1;
}

static struct uprobe uprobe_on(void (*function)(void), int file_fd)
{
	struct uprobe uprobe = {file_fd, .offset = (uintptr_t)function, .cookie = PROBE_DONE};

	dl_iterate_phdr(to_file_offset, &uprobe.offset);
	return uprobe;
}

/* The fastest round is one that nothing interrupted. */
static uint64_t time_call(void (*function)(void))
{
	uint64_t least_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t from_ns = clock_now_ns();

		for (int call = 0; call < CALLS_PER_ROUND; call++)
			function();
		least_ns = min_u64(least_ns, clock_now_ns() - from_ns);
	}
	return least_ns / CALLS_PER_ROUND;
}

struct probe_cost probe_cost_measure(struct kernel *kernel, struct buffer *links)
{
	struct probe_cost cost = {0};
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return cost;

	const struct uprobe uprobes[] = {uprobe_on(probe_cost_emulated, fd),
					 uprobe_on(probe_cost_stepped, fd)};

	if (!kernel_attach(kernel, uprobes, 2, getpid(), links))
		cost = (struct probe_cost){time_call(probe_cost_emulated),
					   time_call(probe_cost_stepped)};
	close(fd);
	/* Without a record, the probes were not where the calls went. */
	return kernel_forget_hits(kernel) ? cost : (struct probe_cost){0};
}
