/*
 * Usage: hooks WORK CONNECTIONS ROUNDS
 * An event loop that serves itself. It waits for a line, works, prints the ns that a request took
 * in its median burst, and waits for the end of its input. See hooks.py for each WORK.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/hooks_kernel.h"

#define BURST 2000
#define ROUNDS_MAX 10000
#define CONNECTIONS_MAX 10000
#define PAUSE_US 3000

static const char short_request[] = "GET /orders/1234 HTTP/1.1\r\nHost: localhost:8080\r\n\r\n";
static const char browser_request[] =
	"GET /orders/1234?view=full HTTP/1.1\r\nHost: shop.example\r\nConnection: keep-alive\r\n"
	"User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n"
	"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8\r\n"
	"Accept-Language: en-GB,en;q=0.5\r\nAccept-Encoding: gzip, deflate, br\r\n"
	"Referer: https://shop.example/orders\r\nCookie: session=0123456789abcdef; theme=dark\r\n"
	"Sec-Fetch-Dest: document\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-Site: "
	"same-origin\r\n\r\n";
static const char response[] =
	"HTTP/1.1 200 OK\r\nServer: bench\r\nDate: Sat, 01 Jan 2000 00:00:00 GMT\r\n"
	"Content-Type: text/plain\r\nContent-Length: 6\r\nConnection: keep-alive\r\n\r\nhello\n";

static int served[CONNECTIONS_MAX], client;

/* Clients make system calls themselves, so that the hooks see only the server. */
static void accept_all(size_t count)
{
	struct sockaddr_un address = {AF_UNIX};
	socklen_t size = sizeof(address);
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	if (bind(listener, (void *)&address, sizeof(address.sun_family)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		err(1, "listen");
	for (size_t i = 0; i < count; i++) {
		if (i)
			syscall(SYS_close, client);
		client = (int)syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0);
		if (syscall(SYS_connect, client, &address, size) ||
		    (served[i] = accept(listener, NULL, NULL)) < 0)
			err(1, "connect");
	}
}

static void serve(int fd)
{
	char input[1024];

	if (read(fd, input, sizeof(input)) < 0 || write(fd, response, sizeof(response) - 1) < 0)
		err(1, "serve");
}

static void serve_through_kernel(int fd)
{
	char answer[sizeof(response)];

	syscall(SYS_write, client, short_request, sizeof(short_request) - 1);
	serve(fd);
	syscall(SYS_recvfrom, client, answer, sizeof(answer), 0, NULL, NULL);
}

/* Three words, which no rule can tell from a route's own. */
static void pretend_new_path(size_t number)
{
	static char request[] = "GET /aaaa/aaaa/aaaa HTTP/1.1\r\n\r\n";
	static const int places[] = {5, 10, 15, 6, 11, 16};

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++, number /= 16)
		request[places[i]] = (char)('k' + number % 16);
	pretended_input = request;
	pretended_size = sizeof(request) - 1;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	static double bursts_ns[ROUNDS_MAX];
	const char *work = argc == 4 ? argv[1] : "";
	const size_t count = *work ? strtoul(argv[2], NULL, 10) : 0;
	const size_t rounds = *work ? strtoul(argv[3], NULL, 10) : 0;
	const bool is_real = !strcmp(work, "kernel"), has_new_paths = !strcmp(work, "paths");
	const char *request = strcmp(work, "browser") ? short_request : browser_request;

	if (!count || count > CONNECTIONS_MAX || !rounds || rounds > ROUNDS_MAX)
		errx(2, "usage: hooks WORK CONNECTIONS ROUNDS");
	accept_all(count);
	if (!strcmp(work, "file"))
		served[0] = open("/dev/null", O_RDWR);
	puts("ready");
	fflush(stdout);
	getchar();
	pretended_size = strlen(request);
	for (size_t round = 0, next = 0; round < rounds; round++) {
		const uint64_t start_ns = clock_now_ns();

		pretended_input = is_real ? NULL : request;
		for (size_t i = 0; i < BURST; i++, next = next + 1 < count ? next + 1 : 0) {
			if (has_new_paths)
				pretend_new_path(round * BURST + i);
			(is_real ? serve_through_kernel : serve)(served[next]);
		}
		pretended_input = NULL;
		bursts_ns[round] = (double)(clock_now_ns() - start_ns) / BURST;
		usleep(PAUSE_US);
	}
	qsort(bursts_ns, rounds, sizeof(*bursts_ns), compare);
	printf("%.2f %zu\n", bursts_ns[rounds / 2], rounds * BURST);
	fflush(stdout);
	return getchar() != EOF;
}
