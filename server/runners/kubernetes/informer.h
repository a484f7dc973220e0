// All objects of one kind in one namespace: found through discovery, listed, and then watched for as long as it takes.
// It keeps no objects. For a loop's callbacks.
#pragma once

#include "server/runners/kubernetes/api.h"

typedef struct Informer Informer;

typedef struct {
    const char *api_version, *kind, *namespace;
    const char *selector; // a constant, such as labelSelector=KEY; may be empty
    // Neither may call api_cancel. The object is borrowed, and may be kept by reference.
    void (*on_object)(void *argument, Informer *informer, json_t *object, bool deleted);
    void (*on_state)(void *argument, Informer *informer); // a list is complete, or `trouble` has changed
    void *argument;
} InformerRequest;

// Others may read the first members.
struct Informer {
    char *path;    // of the collection; known once a list has begun
    char *trouble; // why it is not watching, or NULL
    // Lists are numbered from 1. What was last seen before list number `listed` began has been deleted.
    int64_t listing, listed;

    InformerRequest request;
    Api *api;
    Loop *loop;
    Call *call;
    LoopTimer *timer;
    Micros backoff, list_time, watch_time;
    char *version, *next_page;
    bool wants_list, watching;
    Buffer event;
};

Informer *informer_new(Loop *loop, Api *api, const InformerRequest *request);
void informer_free(Informer *informer);
// Asks for a list that begins after now, and returns its number. Requests that come close together share one.
int64_t informer_list_again(Informer *informer);
