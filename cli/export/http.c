#include "cli/export/http.h"

#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/protobuf.h"
#include "cli/command.h"
#include "cli/export/libraries.h"
#include "cli/export/otlp.h"

#define CONTENT_TYPE "application/x-protobuf"
#define RESPONSE_BYTES_MAX (64 << 10)
#define REDIRECTS_MAX 5
#define RETRY_AFTER_MAX_S 3600
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

#define SET(http, option, value) libcurl.curl_easy_setopt((http)->curl, option, value)

struct otlp_http {
	const struct otel_settings *settings;
	const _Atomic uint64_t *deadline_ns;
	CURL *curl;
	struct curl_slist *headers, *headers_for_others; /* the second has none of the user's */
	struct buffer packed, response;
	uint64_t retry_after_s;
};

/* What passes the limit is left unread: the status has said what matters. */
static size_t take_body(char *bytes, size_t size UNUSED, size_t count, void *context)
{
	struct otlp_http *http = context;

	if (http->response.size + count > RESPONSE_BYTES_MAX)
		return 0;
	buffer_append(&http->response, bytes, count);
	return count;
}

/* Retry-After has seconds, or a date. */
static size_t take_header(char *bytes, size_t size UNUSED, size_t count, void *context)
{
	static const char name[] = "retry-after:";
	struct otlp_http *http = context;
	char line[80];

	snprintf(line, sizeof(line), "%.*s", (int)count, bytes);
	line[strcspn(line, "\r\n")] = '\0';
	if (strncasecmp(line, name, strlen(name)) != 0)
		return count;

	const char *value = line + strlen(name) + strspn(line + strlen(name), " \t");

	if (parse_count(value, &http->retry_after_s)) {
		const time_t left = libcurl.curl_getdate(value, NULL) - time(NULL);

		http->retry_after_s = left > 0 ? left : 0;
	}
	return count;
}

static int check_deadline(void *context, curl_off_t down_all UNUSED, curl_off_t down UNUSED,
			  curl_off_t up_all UNUSED, curl_off_t up UNUSED)
{
	const struct otlp_http *http = context;

	return clock_now_ns() >= *http->deadline_ns;
}

static bool append_header(struct curl_slist **list, const char *line)
{
	struct curl_slist *longer = libcurl.curl_slist_append(*list, line);

	*list = longer ?: *list;
	return longer;
}

static bool make_headers(const struct otel_settings *settings, bool with_users,
			 struct curl_slist **list)
{
	bool made = append_header(list, "Content-Type: " CONTENT_TYPE) &&
		    append_header(list, "Expect:") &&
		    (!settings->gzips || append_header(list, "Content-Encoding: gzip"));

	buffer_for_each (char *, line, &settings->headers)
		made = made && (!with_users || append_header(list, *line));
	return made;
}

int otlp_http_create(const struct otel_settings *settings, const _Atomic uint64_t *deadline_ns,
		     struct otlp_http **out)
{
	struct error error;

	if (libcurl_load(&error) || libz_load(&error))
		return complain("%s", error.text);

	struct otlp_http *http = *out = calloc(1, sizeof(*http));

	if (!http || libcurl.curl_global_init(CURL_GLOBAL_DEFAULT) ||
	    !(http->curl = libcurl.curl_easy_init()) ||
	    !make_headers(settings, true, &http->headers) ||
	    !make_headers(settings, false, &http->headers_for_others))
		return complain("cannot start libcurl");
	http->settings = settings;
	http->deadline_ns = deadline_ns;
	SET(http, CURLOPT_USERAGENT, "evtap/" EVTAP_VERSION);
	SET(http, CURLOPT_NOSIGNAL, 1L);
	SET(http, CURLOPT_TIMEOUT_MS, (long)settings->timeout_ms);
	SET(http, CURLOPT_WRITEFUNCTION, take_body);
	SET(http, CURLOPT_WRITEDATA, http);
	SET(http, CURLOPT_HEADERFUNCTION, take_header);
	SET(http, CURLOPT_HEADERDATA, http);
	SET(http, CURLOPT_XFERINFOFUNCTION, check_deadline);
	SET(http, CURLOPT_XFERINFODATA, http);
	SET(http, CURLOPT_NOPROGRESS, 0L);
	SET(http, CURLOPT_SSLCERT, settings->client_certificate);
	SET(http, CURLOPT_SSLKEY, settings->client_key);
	if (settings->certificate) {
		SET(http, CURLOPT_CAINFO, settings->certificate);
		SET(http, CURLOPT_CAPATH, (char *)NULL);
	}
	return STATUS_DONE;
}

void otlp_http_destroy(struct otlp_http *http)
{
	if (!http)
		return;
	libcurl.curl_easy_cleanup(http->curl);
	libcurl.curl_slist_free_all(http->headers);
	libcurl.curl_slist_free_all(http->headers_for_others);
	libcurl.curl_global_cleanup();
	buffer_finish(&http->packed);
	buffer_finish(&http->response);
	free(http);
}

static bool gzip(const struct buffer *plain, struct buffer *packed)
{
	z_stream stream = {.next_in = plain->bytes, .avail_in = plain->size};

	if (libz.deflateInit2_(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			       Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof(stream)) != Z_OK)
		return false;
	packed->size = 0;
	stream.avail_out = libz.deflateBound(&stream, plain->size);
	stream.next_out = buffer_reserve(packed, stream.avail_out);

	const bool is_done = stream.next_out && libz.deflate(&stream, Z_FINISH) == Z_STREAM_END;

	packed->size = stream.total_out;
	libz.deflateEnd(&stream);
	return is_done;
}

/* Where to post the same request instead, or NULL. What began with TLS keeps it. */
static const char *find_redirect(struct otlp_http *http, long status)
{
	const char *const secure = "https:";
	char *url = NULL;

	if (status == 301 || status == 302 || status == 307 || status == 308)
		libcurl.curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &url);
	if (!url || !*url_origin(url).text ||
	    (!strncasecmp(http->settings->url, secure, strlen(secure)) &&
	     strncasecmp(url, secure, strlen(secure)) != 0))
		return NULL;
	return url;
}

/* libcurl would send the user's headers wherever it is led, so we follow redirects ourselves. */
static CURLcode perform(struct otlp_http *http, long *status)
{
	const struct url_origin home = url_origin(http->settings->url);
	const char *url = http->settings->url;
	CURLcode code = CURLE_OK;

	for (int redirects = 0; !code && url && redirects <= REDIRECTS_MAX; redirects++) {
		const bool is_home = !strcasecmp(url_origin(url).text, home.text);

		http->response.size = http->retry_after_s = *status = 0;
		SET(http, CURLOPT_URL, url);
		SET(http, CURLOPT_HTTPHEADER, is_home ? http->headers : http->headers_for_others);
		code = libcurl.curl_easy_perform(http->curl);
		libcurl.curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, status);
		url = find_redirect(http, *status);
	}
	return code == CURLE_WRITE_ERROR ? CURLE_OK : code;
}

static bool is_lasting(CURLcode code)
{
	return code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
	       code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
	       code == CURLE_SSL_CACERT_BADFILE;
}

/* A receiver may repeat a key that it refuses. */
static void add_quote(const struct otlp_http *http, struct post_outcome *outcome,
		      struct strview words)
{
	const size_t used = strlen(outcome->message);
	char *text = words.size ? strndup(words.bytes, words.size) : NULL;

	if (text)
		snprintf(outcome->message + used, sizeof(outcome->message) - used, ": %s",
			 otel_settings_has_secret(http->settings, text)
				 ? "(its message is hidden, because it contains the value of a "
				   "header)"
				 : text);
	free(text);
}

static struct post_outcome read_response(struct otlp_http *http, long status)
{
	struct post_outcome outcome = {POST_REFUSED};
	struct strview body = {0};
	char *type = NULL;

	libcurl.curl_easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &type);
	if (type && !strncasecmp(type, CONTENT_TYPE, strlen(CONTENT_TYPE)))
		body = (struct strview){(const char *)http->response.bytes, http->response.size};
	if (status / 100 == 2) {
		const struct strview partial =
			protobuf_find(body, OTLP_RESPONSE_PARTIAL_SUCCESS).bytes;
		const struct strview words = protobuf_find(partial, OTLP_PARTIAL_MESSAGE).bytes;

		outcome.result = POST_ACCEPTED;
		outcome.rejected = protobuf_find(partial, OTLP_PARTIAL_REJECTED_SPANS).number;
		if (outcome.rejected || words.size)
			snprintf(outcome.message, sizeof(outcome.message), "%s",
				 outcome.rejected ? "rejected some spans" : "warns");
		add_quote(http, &outcome, words);
		return outcome;
	}
	if (status == 429 || status == 502 || status == 503 || status == 504)
		outcome.result = POST_TRY_AGAIN;
	outcome.retry_after_ns = min_u64(http->retry_after_s, RETRY_AFTER_MAX_S) * NS_PER_S;
	snprintf(outcome.message, sizeof(outcome.message), "answered %ld%s", status,
		 status == 413       ? "; try a smaller --batch"
		 : status / 100 == 3 ? ", a redirect that cannot be followed"
				     : "");
	add_quote(http, &outcome, protobuf_find(body, OTLP_FAILURE_MESSAGE).bytes);
	return outcome;
}

struct post_outcome otlp_http_post(struct otlp_http *http, const struct buffer *request)
{
	const struct buffer *body = http->settings->gzips ? &http->packed : request;
	long status = 0;

	CURLcode code =
		body == request || gzip(request, &http->packed) ? CURLE_OK : CURLE_OUT_OF_MEMORY;

	SET(http, CURLOPT_POSTFIELDS, body->bytes);
	SET(http, CURLOPT_POSTFIELDSIZE, (long)body->size);
	code = code ?: perform(http, &status);
	if (!code)
		return read_response(http, status);

	struct post_outcome outcome = {is_lasting(code) ? POST_REFUSED : POST_TRY_AGAIN};

	snprintf(outcome.message, sizeof(outcome.message), "cannot be reached: %s",
		 code == CURLE_ABORTED_BY_CALLBACK ? "it did not answer before evtap had to stop"
						   : libcurl.curl_easy_strerror(code));
	return outcome;
}
