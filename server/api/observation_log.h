// The messages of Katib's DBManager, to and from the JSON of our metrics routes. Pure functions.
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "base/protobuf.h"

// What a request of any of the three kinds says. All zeros is an empty one.
typedef struct {
    char *trial;
    // Of a GetObservationLogRequest; NULL and 0 for no filter.
    char *metric;
    Micros start, end;
    // Of a ReportObservationLogRequest.
    json_t *report; // {"points": [{metrics, time}]}, in order of time
    // Whether its times tell it from any other report, so that an equal one is a repeat. Katib's SDK gives whole
    // seconds, and the same values may well come twice in one.
    bool is_unique;
} ObservationRequest;

typedef enum { OBSERVATION_REPORT, OBSERVATION_GET, OBSERVATION_DELETE } ObservationMethod;

// Of one report or reply.
size_t observation_most_entries(DocLimits limits);

bool observation_request_read(ObservationRequest *request, ObservationMethod method, Bytes message, DocLimits limits,
                              Error *error);
void observation_request_free(ObservationRequest *request);

// These two take points as views_measurements gives them.
bool observation_is_wanted(const ObservationRequest *request, const json_t *point);
// Appends a GetObservationLogReply, in order of time.
void observation_reply_write(Buffer *out, const json_t *points);
