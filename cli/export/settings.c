#include "cli/export/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/parse.h"
#include "cli/command.h"
#include "eventlog/attributes.h"

#define TRACES_PATH "/v1/traces"
#define DEFAULT_TIMEOUT_MS 10000

struct otel_variable {
	char name[64];
	const char *value; /* NULL if it is not set, or empty */
};

static const char *get(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* The one for traces, or else the one for all signals. */
static struct otel_variable get_option(const char *option)
{
	struct otel_variable variable;

	snprintf(variable.name, sizeof(variable.name), "OTEL_EXPORTER_OTLP_TRACES_%s", option);
	if (!get(variable.name))
		snprintf(variable.name, sizeof(variable.name), "OTEL_EXPORTER_OTLP_%s", option);
	variable.value = get(variable.name);
	return variable;
}

struct url_origin url_origin(const char *url)
{
	const int scheme =
		!strncasecmp(url, "http://", 7) ? 7 : !strncasecmp(url, "https://", 8) * 8;
	const char *host = url + scheme, *end = host + strcspn(host, "/?#");
	const char *user_end = memrchr(host, '@', end - host);
	struct url_origin origin = {""};

	host = user_end ? user_end + 1 : host;
	if (scheme && host < end && end - host < (int)sizeof(origin.text) - scheme)
		snprintf(origin.text, sizeof(origin.text), "%s%.*s",
			 scheme == 7 ? "http://" : "https://", (int)(end - host), host);
	return origin;
}

static int read_url(struct otel_settings *settings, const char *option)
{
	const struct otel_variable variable = get_option("ENDPOINT");
	const char *url = option ?: variable.value;

	if (!url)
		return complain_of_usage(&export_command,
					 "export needs --otlp URL, or OTEL_EXPORTER_OTLP_ENDPOINT");
	if (!*url_origin(url).text)
		return complain_of_usage(&export_command,
					 "%s should be a URL that starts with http:// or https://",
					 option ? "--otlp" : variable.name);

	const size_t size = strcspn(url, "?#"), path = strlen(TRACES_PATH);
	const bool is_whole = option ? size > path && !strncmp(url + size - path, TRACES_PATH, path)
				     : get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != NULL;

	if (asprintf(&settings->url, "%.*s%s%s", (int)size - (!is_whole && url[size - 1] == '/'),
		     url, is_whole ? "" : TRACES_PATH, url + size) >= 0)
		return STATUS_DONE;
	settings->url = NULL;
	return complain("out of memory");
}

/* Trims the text and undoes its %XX, in place. NULL if that is malformed, or makes a control. */
static char *decode(char *text)
{
	size_t size = strlen(text += strspn(text, " \t"));
	char *out = text;

	while (size && isblank((uint8_t)text[size - 1]))
		text[--size] = '\0';
	for (const char *at = text; *at; at++, out++) {
		if (*at != '%') {
			*out = *at;
		} else if (isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
			*out = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
			at += 2;
		} else {
			return NULL;
		}
		if ((uint8_t)*out < ' ')
			return NULL;
	}
	*out = '\0';
	return text;
}

/* Each returns what is wrong with the pair, or NULL. */
typedef const char *pair_taker(struct otel_settings *settings, const char *key, const char *value);

static const char *add_header(struct otel_settings *settings, const char *key, const char *value)
{
	char *line;

	for (const char *at = key; *at; at++) {
		if (!isalnum((uint8_t)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return "does not start with a valid header name";
	}
	if (asprintf(&line, "%s: %s", key, value) < 0)
		return "cannot be stored: out of memory";
	if (buffer_append(&settings->headers, &line, sizeof(line)))
		return NULL;
	free(line);
	return "cannot be stored: out of memory";
}

static const char *add_resource(struct otel_settings *settings, const char *key, const char *value)
{
	return attribute_put(&settings->resource,
			     (struct attribute){strview_of(key), strview_of(value)})
		       ? NULL
		       : "does not fit: the limit for all entries is 2 KiB";
}

/* A message gives only an entry's number, as any part of it may be a secret. */
static int read_pairs(struct otel_settings *settings, const char *name, pair_taker *take)
{
	char *const copy = strdup(get(name) ?: ""), *rest = copy;
	const char *fault = NULL;
	int number = 0;

	if (!copy)
		return complain("out of memory");
	for (char *value; !fault && (value = strsep(&rest, ","));) {
		number++;
		if (!value[strspn(value, " \t")])
			continue;

		const char *key = decode(strsep(&value, "="));

		fault = key && *key && value && (value = decode(value))
				? take(settings, key, value)
				: "is not NAME=VALUE, with %XX for special characters";
	}
	free(copy);
	return fault ? complain("entry %d of %s %s", number, name, fault) : STATUS_DONE;
}

static int read_path(const char *option, const char **path)
{
	const struct otel_variable variable = get_option(option);

	*path = variable.value;
	return *path && access(*path, R_OK) ? complain("cannot read the file that %s names: %s",
						       variable.name, strerror(errno))
					    : STATUS_DONE;
}

/* As the specification asks, a value that we cannot use gets a warning and the default. */
static int read_transport(struct otel_settings *settings)
{
	const struct otel_variable protocol = get_option("PROTOCOL"),
				   timeout = get_option("TIMEOUT"),
				   compression = get_option("COMPRESSION");
	uint64_t timeout_ms = DEFAULT_TIMEOUT_MS;

	if (protocol.value && !strcasecmp(protocol.value, "grpc"))
		return complain("%s is grpc, but evtap supports only http/protobuf; set it to "
				"that, and use the receiver's HTTP port, which is usually 4318",
				protocol.name);
	if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0)
		complain("%s is ignored: evtap supports only http/protobuf", protocol.name);
	if (timeout.value && (parse_count(timeout.value, &timeout_ms) || timeout_ms > INT32_MAX)) {
		complain("%s is ignored: it should be a number of milliseconds", timeout.name);
		timeout_ms = DEFAULT_TIMEOUT_MS;
	}
	settings->timeout_ms = timeout_ms;
	settings->gzips = compression.value && !strcasecmp(compression.value, "gzip");
	if (compression.value && !settings->gzips && strcasecmp(compression.value, "none") != 0)
		complain("%s is ignored: it should be gzip or none", compression.name);
	return STATUS_DONE;
}

int otel_settings_init(struct otel_settings *settings, const char *url)
{
	const char *service = get("OTEL_SERVICE_NAME");

	*settings = (struct otel_settings){0};

	int status = read_url(settings, url) ?: read_transport(settings);

	status = status ?: read_pairs(settings, get_option("HEADERS").name, add_header);
	status = status ?: read_pairs(settings, "OTEL_RESOURCE_ATTRIBUTES", add_resource);
	status = status ?: read_path("CERTIFICATE", &settings->certificate);
	status = status ?: read_path("CLIENT_CERTIFICATE", &settings->client_certificate);
	status = status ?: read_path("CLIENT_KEY", &settings->client_key);
	if (!status && service && add_resource(settings, "service.name", service))
		return complain("OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES are too long: the "
				"limit for both together is 2 KiB");
	return status;
}

void otel_settings_finish(struct otel_settings *settings)
{
	buffer_for_each (char *, line, &settings->headers)
		free(*line);
	buffer_finish(&settings->headers);
	buffer_finish(&settings->resource);
	free(settings->url);
}

bool otel_settings_has_secret(const struct otel_settings *settings, const char *text)
{
	buffer_for_each (char *, line, &settings->headers) {
		const char *space = strrchr(*line, ' ');

		if (space && space[1] && strstr(text, space + 1))
			return true;
	}
	return false;
}
