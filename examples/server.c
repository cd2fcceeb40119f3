/*
 * A small HTTP server that uses all of evtap.h, with a thread for each connection.
 *
 *     LD_PRELOAD=libevtap.so ./server 8080 &
 *     wrk http://127.0.0.1:8080/
 *     evtap top
 *
 * It answers every request with a count of primes. SIGTERM or SIGINT stops it.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <evtap.h>

#define CONNECTIONS_MAX 1024
#define CACHE_SIZE 256
#define REQUESTS_PER_FLUSH 2000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_closed = PTHREAD_COND_INITIALIZER;
static bool is_open[CONNECTIONS_MAX]; /* by descriptor; guarded by `lock`, as is the count */
static int connections;

static atomic_uint cache[CACHE_SIZE];
static atomic_uint requests;

static unsigned int count_primes(unsigned int limit)
{
	unsigned int count = 0;

	for (unsigned int number = 2; number <= limit; number++) {
		unsigned int factor = 2;

		while (factor * factor <= number && number % factor)
			factor++;
		count += factor * factor > number;
	}
	return count;
}

static unsigned int look_up(unsigned int key)
{
	unsigned int answer = cache[key];

	if (answer) {
		EVTAP_CACHE_HIT("backend", "count primes");
		return answer;
	}

	EVTAP_SCOPE_IN("backend", "count primes");

	answer = count_primes(2 + 16 * key);
	cache[key] = answer;
	return answer;
}

static void flush_cache(void)
{
	EVTAP_MARK("cache flushed");
	for (int key = 0; key < CACHE_SIZE; key++)
		cache[key] = 0;
}

static bool wants_keep_alive(const char *request)
{
	EVTAP_SCOPE_IN("http", "parse");

	return strstr(request, " HTTP/1.1\r\n") && !strcasestr(request, "\nConnection: close");
}

static int render(char *response, size_t size, bool keep_alive, unsigned int answer)
{
	EVTAP_SCOPE_IN("http", "render");

	return snprintf(response, size, "HTTP/1.1 200 OK\r\n%sContent-Length: 8\r\n\r\n%7u\n",
			keep_alive ? "" : "Connection: close\r\n", answer);
}

/* Returns whether the connection stays open. */
static bool answer_request(int fd, const char *request)
{
	EVTAP_SCOPE("request");

	unsigned int number = ++requests;
	bool keep_alive = wants_keep_alive(request);
	char response[128];

	if (number % REQUESTS_PER_FLUSH == 0)
		flush_cache();

	int length = render(response, sizeof(response), keep_alive, look_up(number % CACHE_SIZE));

	EVTAP_BEGIN("send");
	keep_alive &= send(fd, response, length, MSG_NOSIGNAL) == length;
	EVTAP_END("send");
	return keep_alive;
}

static void answer_requests(int fd)
{
	char input[8192] = "";
	size_t size = 0;

	for (;;) {
		char *end = strstr(input, "\r\n\r\n");

		if (!end) {
			ssize_t got = recv(fd, input + size, sizeof(input) - 1 - size, 0);

			if (got <= 0)
				return;
			size += got;
			input[size] = '\0';
			continue;
		}
		end[2] = '\0';
		if (!answer_request(fd, input))
			return;
		size -= end + 4 - input;
		memmove(input, end + 4, size + 1);
	}
}

static void set_open(int fd, bool open)
{
	pthread_mutex_lock(&lock);
	is_open[fd] = open;
	connections += open ? 1 : -1;
	EVTAP_COUNTER("connections", connections);
	if (!open)
		close(fd);
	if (!connections)
		pthread_cond_signal(&all_closed);
	pthread_mutex_unlock(&lock);
}

/* A span with a subscript may start on one thread and stop on another. */
static void trace_handover(const char *verb, int fd)
{
	char text[64];

	snprintf(text, sizeof(text), "%s %d hand over", verb, fd);
	evtap_trace(text);
}

static void *serve_connection(void *argument)
{
	int fd = (int)(intptr_t)argument;

	pthread_setname_np(pthread_self(), "connection");
	trace_handover("STOP", fd);
	answer_requests(fd);
	set_open(fd, false);
	return NULL;
}

static void accept_connection(int listener)
{
	int fd = accept(listener, NULL, NULL);
	pthread_t thread;

	if (fd >= CONNECTIONS_MAX)
		close(fd);
	if (fd < 0 || fd >= CONNECTIONS_MAX)
		return;
	set_open(fd, true);
	trace_handover("START", fd);
	if (pthread_create(&thread, NULL, serve_connection, (void *)(intptr_t)fd) == 0) {
		pthread_detach(thread);
	} else {
		trace_handover("STOP", fd);
		set_open(fd, false);
	}
}

static void close_connections(void)
{
	pthread_mutex_lock(&lock);
	for (int fd = 0; fd < CONNECTIONS_MAX; fd++)
		if (is_open[fd])
			shutdown(fd, SHUT_RDWR);
	while (connections)
		pthread_cond_wait(&all_closed, &lock);
	pthread_mutex_unlock(&lock);
}

static int listen_on(uint16_t port)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, SOMAXCONN)) {
		fprintf(stderr, "server: cannot listen on port %u: %s\n", port, strerror(errno));
		exit(1);
	}
	return fd;
}

int main(int argc, char **argv)
{
	char *rest = NULL;
	long port = argc == 2 ? strtol(argv[1], &rest, 10) : 0;
	sigset_t stops;

	if (port < 1 || port > UINT16_MAX || *rest) {
		fprintf(stderr, "usage: server PORT\n");
		return 2;
	}
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);

	struct pollfd waits[] = {{signalfd(-1, &stops, 0), POLLIN}, {listen_on(port), POLLIN}};

	while (!waits[0].revents)
		if (poll(waits, 2, -1) > 0 && waits[1].revents)
			accept_connection(waits[1].fd);
	close(waits[1].fd);
	close_connections();
	printf("%u requests\n", requests);
	return 0;
}
