// The input is the answer to a scrape. The collector's source is included, to hand it that without a server.
#include "server/collectors/prometheus.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    MetricSink sink;
    fuzz_sink_init(&sink);
    sink.finishing = true;
    Scraper *scraper = open_scraper(&(CollectionRequest){.attempt_folder = "."}, NULL, &sink);
    scraper->url = text_copy("url");
    scraper->answered = true;
    buffer_append(&scraper->body, data, size);
    read_scrapes(scraper, &sink);
    require(sink.found.measurements.count <= 2, "a scrape gives at most one measurement of each metric");
    close_scraper(scraper);
    sink_free(&sink);
    return 0;
}
