/* Unaligned integers. The eventlog stores them big-endian. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* In the machine's own order. */
static inline uint64_t load_word(const void *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

static inline uint16_t load_be16(const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return be16toh(value);
}

static inline uint32_t load_be32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static inline uint64_t load_be64(const uint8_t *at)
{
	return be64toh(load_word(at));
}

/* Each store returns the address that follows it. */
static inline uint8_t *store_be16(uint8_t *at, uint16_t value)
{
	value = htobe16(value);
	return mempcpy(at, &value, sizeof(value));
}

static inline uint8_t *store_be32(uint8_t *at, uint32_t value)
{
	value = htobe32(value);
	return mempcpy(at, &value, sizeof(value));
}

static inline uint8_t *store_be64(uint8_t *at, uint64_t value)
{
	value = htobe64(value);
	return mempcpy(at, &value, sizeof(value));
}
