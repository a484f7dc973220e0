// The PrometheusMetric collector. A sample that has not changed since the last scrape is not a new measurement.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/collectors/values.h"

// A young trial is scraped more often, since it may be a short one.
#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define TIMEOUT (5 * SECOND)
#define SLOW SECOND // a scrape that fails after this long was hanging, not cut short by the trial's exit
enum { BODY_BYTES = 8 << 20, ENDPOINT_BYTES = 512, DEFAULT_PORT = 8080 };

typedef struct {
    MetricSink *sink;
    char *endpoint_file, *path, *url;
    bool secure, told_ambiguity;
    struct curl_slist *headers;
    json_t *latest; // metric's name → its last sample, as text
    json_t *zeros;  // the names of metrics that have been nothing but 0
    CURL *request;  // in flight
    Buffer body;
    bool answered; // the body waits to be read
    Micros opened, started;
} Scraper;

// Where a series such as name{label="}"} ends.
static const char *series_end(const char *at) {
    at += strcspn(at, "{ \t");
    if (*at != '{')
        return at;
    for (bool quoted = false; *at && (quoted || *at != '}'); at++) {
        quoted ^= *at == '"';
        at += *at == '\\' && at[1];
    }
    return at + (*at != '\0');
}

// The samples that could be one metric's: that of the series named exactly, and those with further labels.
typedef struct {
    const char *exact, *labelled;
    size_t labelled_count;
} Candidates;

// Client libraries serve a gauge as 0 until it is first set, and some users start theirs at NaN for that reason. So
// neither counts as a metric's first sample, unless it has a timestamp. After NaN, a 0 is a true one.
static void add_sample(Scraper *scraper, size_t metric, const char *sample) {
    MetricSink *sink = scraper->sink;
    const char *name = sink->names[metric], *latest = json_string_value(json_object_get(scraper->latest, name));
    sample += strspn(sample, " \t");
    if (text_equal(latest, sample))
        return;
    double value, milliseconds = 0;
    const char *rest = value_scan(sample, &value);
    bool is_number = rest && strchr(" \t", *rest);
    if (is_number)
        value_scan(rest + strspn(rest, " \t"), &milliseconds);
    bool is_unset = is_number && !latest && milliseconds == 0 && (value == 0 || isnan(value));
    if (is_unset && value == 0) {
        json_object_set(scraper->zeros, name, json_true());
        return;
    }
    json_object_del(scraper->zeros, name);
    json_object_set_new(scraper->latest, name, doc_string(sample));
    if (!is_number)
        value_refuse(sink, metric, sample);
    else if (!is_unset)
        sink_add(sink, (Measurement){.metric = metric, .value = value, .time = value_time(milliseconds / 1000)});
}

static void tell_zeros(Scraper *scraper) {
    const char *name;
    json_t *unused;
    json_object_foreach (scraper->zeros, name, unused)
        sink_problem(scraper->sink,
                     "%s stayed 0, as a gauge does until it is set; if 0 can be its true value, start the gauge at NaN",
                     name);
    json_object_clear(scraper->zeros);
}

static void read_body(Scraper *scraper) {
    MetricSink *sink = scraper->sink;
    size_t count = 1;
    while (sink->names[count])
        count++;
    AUTO_FREE Candidates *found = NEW_ARRAY(Candidates, count);
    for (char *rest = scraper->body.data, *line; (line = strsep(&rest, "\r\n"));) {
        const char *end = series_end(line);
        int metric = sink_find(sink, line, end - line);
        if (metric >= 0)
            found[metric].exact = end;
        if ((metric = sink_find(sink, line, strcspn(line, "{"))) >= 0 && found[metric].labelled_count++ == 0)
            found[metric].labelled = end;
    }
    for (size_t metric = 0; metric < count; metric++) {
        if (found[metric].exact || found[metric].labelled_count == 1) {
            add_sample(scraper, metric, found[metric].exact ? found[metric].exact : found[metric].labelled);
        } else if (found[metric].labelled_count && !scraper->told_ambiguity) {
            scraper->told_ambiguity = true;
            sink_problem(sink, "%s has several series; name one with its labels, as the endpoint writes them",
                         sink->names[metric]);
        }
    }
    sink_hint(sink, HINT_SIMILAR, "%s answered, but without a line such as \"%s 0.5\"", scraper->url, sink->names[0]);
}

static void tell_hang(Scraper *scraper) {
    if (clock_steady() - scraper->started >= SLOW)
        sink_problem(scraper->sink, "the metrics endpoint %s did not answer in time; that scrape was skipped",
                     scraper->url);
}

static void on_scraped(void *argument, CURL *request, CURLcode result) {
    Scraper *scraper = argument;
    long status = 0;
    curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(TAKE(scraper->request));
    scraper->answered = result == CURLE_OK && status == 200;
    if (scraper->body.overflowed) {
        sink_problem(scraper->sink, "%s answered with more than the limit of %d bytes", scraper->url, BODY_BYTES);
    } else if (result != CURLE_OK) {
        tell_hang(scraper);
        sink_hint(scraper->sink, HINT_NOTHING, "cannot scrape %s: %s", scraper->url, curl_easy_strerror(result));
    } else if (status != 200) {
        sink_hint(scraper->sink, HINT_OUTPUT, "%s answered with status %ld", scraper->url, status);
    }
    scraper->sink->wake(scraper->sink, 0);
}

static void start_scrape(Scraper *scraper) {
    AUTO_BUFFER Buffer endpoint = {.limit = ENDPOINT_BYTES};
    if (!file_read(scraper->endpoint_file, &endpoint, &(Error){0}) || !endpoint.length) {
        file_revalidate_folders(scraper->endpoint_file);
        return;
    }
    free(scraper->url);
    scraper->url = text_format("%s://%.*s%s", scraper->secure ? "https" : "http", (int)strcspn(endpoint.data, "\r\n"),
                               endpoint.data, scraper->path);
    CURL *request = scraper->request = curl_easy_init();
    curl_easy_setopt(request, CURLOPT_URL, scraper->url);
    curl_easy_setopt(request, CURLOPT_PROXY, "");
    curl_easy_setopt(request, CURLOPT_HTTPHEADER, scraper->headers);
    curl_easy_setopt(request, CURLOPT_TIMEOUT_MS, (long)(TIMEOUT / MILLISECOND));
    curl_easy_setopt(request, CURLOPT_FORBID_REUSE, 1L); // many small servers serve one connection at a time
    // No authority signs for the passing address of a trial; the kubelet's probes do the same.
    curl_easy_setopt(request, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(request, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, transfers_write_buffer);
    curl_easy_setopt(request, CURLOPT_WRITEDATA, &scraper->body);
    transfers_start(scraper->sink->transfers, request, on_scraped, scraper);
}

static bool read_scrapes(void *state, MetricSink *sink) {
    Scraper *scraper = state;
    if (scraper->answered)
        read_body(scraper);
    scraper->answered = false;
    if (sink->finishing && scraper->request)
        tell_hang(scraper);
    if (sink->finishing)
        tell_zeros(scraper);
    if (sink->finishing || scraper->request)
        return false;
    buffer_free(&scraper->body);
    Micros now = clock_steady(), interval = MIN(MAX((now - scraper->opened) / 20, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    if (now - scraper->started >= interval) {
        scraper->started = now;
        start_scrape(scraper);
    }
    sink->wake(sink, scraper->started + interval - now);
    return false;
}

static void *open_scraper(const CollectionRequest *request, const json_t *position, MetricSink *sink) {
    const json_t *get = doc_get(request->collector, "source.httpGet"), *headers = doc_get(get, "httpHeaders");
    Scraper *scraper = NEW(Scraper);
    *scraper = (Scraper){.sink = sink,
                         .endpoint_file = text_format("%s/metrics-endpoint", request->attempt_folder),
                         .path = text_copy(doc_text(get, "path")),
                         .secure = text_equal(doc_text(get, "scheme"), "HTTPS"),
                         .latest = position ? json_deep_copy(position) : json_object(),
                         .zeros = json_object(),
                         .body = {.limit = BODY_BYTES},
                         .opened = clock_steady()};
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const json_t *header = json_array_get(headers, i);
        AUTO_FREE char *line = text_format("%s: %s", doc_text(header, "name"), doc_text(header, "value"));
        scraper->headers = curl_slist_append(scraper->headers, line);
    }
    sink_hint(sink, HINT_NOTHING, "the trial ended before its metrics endpoint could be scraped");
    return scraper;
}

static json_t *scraper_position(const void *scraper) {
    return json_deep_copy(((const Scraper *)scraper)->latest);
}

static void close_scraper(void *state) {
    Scraper *scraper = state;
    if (scraper->request)
        transfers_cancel(scraper->sink->transfers, scraper->request);
    curl_slist_free_all(scraper->headers);
    json_decref(scraper->latest);
    json_decref(scraper->zeros);
    buffer_free(&scraper->body);
    free(scraper->endpoint_file);
    free(scraper->path);
    free(scraper->url);
    free(scraper);
}

static void admit_headers(const json_t *headers, Faults *faults) {
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const json_t *header = json_array_get(headers, i);
        const char *name = doc_text(header, "name"), *value = doc_text(header, "value");
        AUTO_FREE char *field = text_format("source.httpGet.httpHeaders[%zu]", i);
        if (!name || !*name || !value || strpbrk(name, ": \t\r\n") || strpbrk(value, "\r\n"))
            faults_error(faults, field, "needs a name without colons or spaces, and a value on one line");
    }
}

static void admit_scraper(json_t *spec, Faults *faults) {
    const char *path = collector_default(spec, "source.httpGet", "path", "/metrics");
    if (path[0] != '/' || strpbrk(path, " \t\r\n"))
        faults_error(faults, "source.httpGet.path", "must start with / and have no spaces");
    json_t *get = doc_get(spec, "source.httpGet");
    AUTO_FREE char *port_text = doc_scalar_text(doc_get(get, "port"));
    int64_t port = DEFAULT_PORT;
    if (port_text && (!number_parse_integer(port_text, &port) || port < 1 || port > UINT16_MAX))
        faults_error(faults, "source.httpGet.port", "must be a number from 1 to 65535");
    else
        json_object_set_new(get, "port", json_integer(port));
    const char *scheme = doc_text(get, "scheme");
    if (scheme && text_index(scheme, (const char *[]){"", "HTTP", "HTTPS", NULL}) < 0)
        faults_error(faults, "source.httpGet.scheme", "must be HTTP or HTTPS");
    if (json_string_length(doc_get(get, "host")))
        faults_warning(faults, "source.httpGet.host", "is not used: each trial is scraped at its own address");
    admit_headers(doc_get(get, "httpHeaders"), faults);
}

const CollectorType prometheus_collector = {
    .name = "PrometheusMetric",
    .source = SOURCE_ENDPOINT,
    .sources = {"httpGet"},
    .admit = admit_scraper,
    .open = open_scraper,
    .read = read_scrapes,
    .position = scraper_position,
    .close = close_scraper,
};
