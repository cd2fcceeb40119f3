/* The kernel's structs, with only the fields that our BPF programs read. */
#pragma once

/* libbpf finds where these fields lie in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	unsigned int __state, flags;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	char comm[16];
	unsigned long long self_exec_id;
};
#pragma clang attribute pop
