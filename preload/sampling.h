/* When a process starts to take stack samples. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The process has just got its rings. */
void samples_on_rings(bool is_beside);

/* A GHC runtime is starting. Only if it `logs` is that a cause to start tracing. */
void samples_on_runtime(uintptr_t runtime_address, bool logs);
