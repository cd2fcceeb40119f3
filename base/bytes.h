/* Unaligned big-endian integers, as the eventlog stores them. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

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
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return be64toh(value);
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
