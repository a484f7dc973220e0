// The events that have yet to reach their receivers.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

typedef struct {
    int64_t id, experiment;
    int64_t hook; // the key of an entry of spec.notify
    Micros time;
    char *body;
} NotificationRow;

void notification_row_clear(NotificationRow *row);
#define AUTO_NOTIFICATION __attribute__((cleanup(notification_row_clear)))

void store_add_notification(Store *store, NotificationRow *row);
bool store_get_notification(Store *store, int64_t id, NotificationRow *row);
bool store_oldest_notification(Store *store, int64_t experiment, int64_t hook, NotificationRow *row);
void store_remove_notification(Store *store, int64_t id);
void store_remove_notifications_for(Store *store, int64_t experiment, int64_t hook);
