// An entry of spec.notify, and which addresses may be called. Pure functions. A hook's URL is often its password, so
// no message here quotes more of one than its host.
#pragma once

#include "base/faults.h"
#include "server/config/config.h"

typedef enum { EVENT_SUCCEEDED, EVENT_FAILED, EVENT_STALLED, EVENT_NEW_BEST, EVENT_TRIAL_FAILED } NotifyEvent;
// By NotifyEvent, NULL-terminated.
extern const char *const notify_event_names[];

// Checks a spec.notify of the right shape. Fields are the Experiment's.
void hooks_admit(const json_t *hooks, Faults *faults);
bool hook_wants(const json_t *hook, NotifyEvent event);
// Names the hook's receiver, so that its events and counts stay with it when the list is edited.
typedef struct {
    int64_t number;
    char text[17]; // the same in hexadecimal
} HookKey;
HookKey hook_key(const json_t *hook);

// status.notifications, from an object of {host, delivered, pending, dropped, lastError} by key, which may be NULL.
json_t *hooks_status(const json_t *hooks, const json_t *tallies);

// HOST, or HOST:PORT if the URL has a port, for the caller to free. NULL unless it is an http or https URL.
char *hook_host(const char *url, Error *error);
// Fails unless the configuration's notify.hosts has the URL's host.
bool hook_check_host(const Config *config, const char *url, Error *error);
