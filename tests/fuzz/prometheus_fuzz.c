// The input is the answer to a scrape. The collector's source is included, to hand it that without a server.
#include "server/collectors/prometheus.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Harvest harvest;
    fuzz_harvest_init(&harvest);
    harvest.finishing = true;
    Scraper *scraper = open_scraper(&(CollectionRequest){.attempt_folder = "."}, NULL, &harvest);
    scraper->url = text_copy("url");
    scraper->answered = true;
    buffer_append(&scraper->body, data, size);
    read_scrapes(scraper, &harvest);
    require(harvest.found.points.count <= 2, "a scrape gives at most one point of each metric");
    close_scraper(scraper);
    harvest_free(&harvest);
    return 0;
}
