#include <limits.h>
#include <math.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/metrics/exporter.h"
#include "cli/metrics/microhttpd.h"
#include "cli/on_trigger/watcher.h"
#include "cli/target/local.h"
#include "cli/target/merged.h"
#include "report/prometheus/metrics.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_ADDRESS DEFAULT_HOST ":9464"
#define DEFAULT_NAMES 64
#define NAMES_MAX 4096
#define REFRESH_NS (250 * NS_PER_MS)
#define CONNECTIONS_MAX 256
#define IDLE_SECONDS 20

enum {
	OPTION_LISTEN,
	OPTION_CHILDREN,
	OPTION_NAMES,
	OPTION_ON_TRIGGER,
};

/* Takes the response, which may be NULL. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       struct MHD_Response *response)
{
	if (!response)
		return MHD_NO;
	libmicrohttpd.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	libmicrohttpd.MHD_add_response_header(response, MHD_HTTP_HEADER_VARY,
					      MHD_HTTP_HEADER_ACCEPT);
	libmicrohttpd.MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = libmicrohttpd.MHD_queue_response(connection, status, response);

	libmicrohttpd.MHD_destroy_response(response);
	return result;
}

/* The highest quality that an Accept header gives to the type by name, or 0. */
static double quality_of(const char *accept, const char *type)
{
	double best = 0;

	for (const char *at = accept; at && (at = strcasestr(at, type)); at++) {
		const char *quality = strcasestr(at, "q=");

		best = fmax(best, quality && quality < strchrnul(at, ',')
					  ? strtod(quality + 2, NULL)
					  : 1);
	}
	return best;
}

static bool prefers_openmetrics(struct MHD_Connection *connection)
{
	const char *accept = libmicrohttpd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
								       MHD_HTTP_HEADER_ACCEPT);

	return quality_of(accept, OPENMETRICS_TYPE) > quality_of(accept, "text/plain");
}

static struct MHD_Response *page_of_metrics(struct exporter *exporter, bool openmetrics)
{
	struct MHD_Response *response = NULL;
	char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);

	if (!out)
		return NULL;
	exporter_scrape(exporter, openmetrics, out);

	bool failed = ferror(out);

	if (!fclose(out) && !failed)
		response = libmicrohttpd.MHD_create_response_from_buffer(size, page,
									 MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(page);
	return response;
}

static enum MHD_Result answer(void *exporter, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version UNUSED,
			      const char *body UNUSED, size_t *body_size UNUSED,
			      void **request UNUSED)
{
	static char hint[] = "evtap serves GET /metrics\n";
	bool reads = !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
	bool openmetrics = prefers_openmetrics(connection);

	if (reads && !strcmp(path, "/metrics"))
		return respond(connection, MHD_HTTP_OK,
			       openmetrics ? OPENMETRICS_CONTENT_TYPE : METRICS_CONTENT_TYPE,
			       page_of_metrics(exporter, openmetrics));
	return respond(connection, reads ? MHD_HTTP_NOT_FOUND : MHD_HTTP_METHOD_NOT_ALLOWED,
		       METRICS_CONTENT_TYPE,
		       libmicrohttpd.MHD_create_response_from_buffer(strlen(hint), hint,
								     MHD_RESPMEM_PERSISTENT));
}

static int resolve(const char *address, struct addrinfo **out)
{
	const char *colon = strrchr(address, ':');
	char host[NI_MAXHOST] = DEFAULT_HOST;
	uint64_t port;

	if (!colon || parse_count(colon + 1, &port) || !port || port > UINT16_MAX)
		return complain_of_usage(&metrics_command,
					 "--listen takes ADDR:PORT, such as %s, and not '%s'",
					 DEFAULT_ADDRESS, address);

	int length = (int)(colon - address);
	int bracketed = length > 2 && *address == '[' && colon[-1] == ']';

	if (length)
		snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, address + bracketed);

	int err = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, out);

	return err ? complain("cannot listen on %s: %s", address, gai_strerror(err)) : STATUS_DONE;
}

static int listen_on(const char *address, int *out)
{
	struct addrinfo *found = NULL;
	int status = resolve(address, &found);

	if (!found)
		return status;

	int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN)) {
		status = complain("cannot listen on %s: %s", address, strerror(errno));
		close(fd);
	}
	freeaddrinfo(found);
	*out = fd;
	return status;
}

static int serve(struct exporter *exporter, const char *address)
{
	struct timespec refresh_delay = clock_timespec(REFRESH_NS);
	sigset_t stop_signals;
	int fd = -1;

	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

	int status = listen_on(address, &fd);
	if (status)
		return status;

	struct MHD_Daemon *daemon = libmicrohttpd.MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, exporter,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);

	if (!daemon)
		return complain("cannot serve on %s: %s", address, strerror(errno));
	complain("serving http://%s%s/metrics", *address == ':' ? DEFAULT_HOST : "", address);
	while (sigtimedwait(&stop_signals, NULL, &refresh_delay) < 0)
		exporter_refresh(exporter);
	libmicrohttpd.MHD_stop_daemon(daemon);
	return STATUS_DONE;
}

static int metrics_run(const struct invocation *invocation)
{
	const char *address = invocation->options[OPTION_LISTEN];
	const char *names = invocation->options[OPTION_NAMES];
	const struct trigger_watcher_opts on_trigger = {
		invocation->options[OPTION_ON_TRIGGER], invocation->operands,
		invocation->operand_count, invocation->options[OPTION_CHILDREN]};
	struct trigger_watcher *watcher = NULL;
	struct exporter *exporter = NULL;
	uint64_t name_limit = DEFAULT_NAMES;
	struct error error;

	if (names && (parse_count(names, &name_limit) || name_limit > NAMES_MAX))
		return invocation_refuse(invocation, OPTION_NAMES, "a number up to %d", NAMES_MAX);
	if (libmicrohttpd_load(&error))
		return complain("%s", error.text);
	target_plan_figures_only();

	int status = exporter_create(invocation->operands, invocation->operand_count,
				     invocation->options[OPTION_CHILDREN], name_limit, &exporter);
	if (!status && on_trigger.program)
		status = trigger_watcher_create(&on_trigger, &watcher);
	if (!status)
		status = serve(exporter, address ? address : DEFAULT_ADDRESS);
	trigger_watcher_destroy(watcher);
	exporter_destroy(exporter);
	return status;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "serve metrics of running programs to Prometheus",
	.synopsis = "TARGET... [OPTIONS]",
	.details = "Serves /metrics over HTTP until you stop it. The processes of each TARGET are "
		   "added up under one label, and its counters keep rising when they restart. "
		   "There is no password: anyone who can reach the address can read the metrics "
		   "and the names of spans.\n\n"
		   "TARGET is a pid, name:PROG, unit:NAME, unix:PATH or tcp:HOST:PORT. A name: or "
		   "unit: target does not have to be running yet.\n",
	.examples = "  evtap metrics name:service\n"
		    "  evtap metrics unit:shop unit:search --listen 10.0.0.7:9464\n",
	.options[OPTION_LISTEN] = {"listen",
				   "the address and port to serve on (default: " DEFAULT_ADDRESS
				   ")",
				   "ADDR:PORT"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	.options[OPTION_NAMES] = {"max-names",
				  "give up to N span names of each TARGET their own series, and "
				  "add up the rest as '(other names)' (default: 64)",
				  "N"},
	.options[OPTION_ON_TRIGGER] = ON_TRIGGER_OPTION,
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.probes = true,
	.run = metrics_run,
};
