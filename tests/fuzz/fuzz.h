// What the fuzz targets share. They run in a scratch folder.
#pragma once

#include "base/text.h"
#include "server/collectors/collector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Aborts, naming the promise that does not hold.
void require(bool holds, const char *promise);
// The input as a string, up to its first NUL. The caller frees it.
char *fuzz_text(const uint8_t *data, size_t size);
// The defaults, made once.
const Config *fuzz_config(void);

// For the metrics `loss` and `val/acc`.
void fuzz_sink_init(MetricSink *sink);
// Saves the input as `file`, and has the collector of a metricsCollectorSpec read `source` to its end.
void fuzz_collect(const char *spec, const char *source, const char *file, const uint8_t *data, size_t size);
