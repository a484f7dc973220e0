// Reads the logs that an attempt's METRICS_LOGS names, each as the primary log is read. For the collection's thread.
#pragma once

#include "server/collectors/collector.h"

typedef struct PeerLogs PeerLogs;

// On any thread. `positions` is from peer_logs_positions, and may be NULL.
PeerLogs *peer_logs_open(const CollectorType *type, const CollectionRequest *request, const json_t *positions);
// As CollectorType.read.
bool peer_logs_read(PeerLogs *logs, MetricSink *sink);
// NULL if there are no such logs.
json_t *peer_logs_positions(const PeerLogs *logs);
void peer_logs_close(PeerLogs *logs);
