/* Offsets in the structures of GHC's runtime, for x86-64. A BPF program includes this too. */
#pragma once

#define CAP_REGISTERS 24 /* BaseReg points here */
#define CAP_CURRENT_TSO (CAP_REGISTERS + 872)

#define TSO_CAP_LEAST 72 /* it is further on from GHC 9.10, and in a profiled build */
#define TSO_CAP_MAX 128
#define TSO_ID_BEFORE_CAP 24
#define TSO_STACK_AFTER_HEADER 16
#define HEADER_BYTES 8
#define PROFILED_HEADER_BYTES 24

#define STACK_CLOSURE_TYPE 53
