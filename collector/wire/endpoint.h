/* A socket on which a program serves its eventlog, and how to connect to it without waiting. */
#pragma once

#include <limits.h>
#include <netinet/in.h>
#include <stdbool.h>

#define ENDPOINT_ADDRESSES 8

struct endpoint {
	char name[PATH_MAX]; /* "unix:" and an absolute path, or "tcp:HOST:PORT" */
	size_t count;        /* of addresses to try */
	struct sockaddr_in6 addresses[ENDPOINT_ADDRESSES]; /* each of either IP family */
};

/* Whether the text starts with unix: or tcp:. */
bool endpoint_is_meant(const char *text);

/*
 * Returns NULL, or what is wrong with the text. Without `may_wait` it asks no name server, and
 * knows no name but localhost.
 */
const char *endpoint_parse(const char *text, bool may_wait, struct endpoint *out);

/* Starts to connect. Returns a non-blocking socket, or a negative errno. */
int endpoint_dial(const struct endpoint *endpoint, size_t attempt);

/* Returns 0 once that socket is connected, -EINPROGRESS until then, or the error. */
int endpoint_await(int fd, int timeout_ms);
