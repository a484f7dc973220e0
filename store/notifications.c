#include "store/notifications.h"

#include "store/connection.h"

static const Table notifications = {"notifications", sizeof(NotificationRow),
                                    (const Column[]){
                                        FIXED(NotificationRow, id),
                                        FIXED(NotificationRow, experiment),
                                        FIXED(NotificationRow, hook),
                                        FIXED(NotificationRow, time),
                                        FIXED(NotificationRow, body),
                                        {0},
                                    }};

void notification_row_clear(NotificationRow *row) {
    table_clear(&notifications, row);
}

void store_add_notification(Store *store, NotificationRow *row) {
    table_insert(store, &notifications, row);
}

bool store_get_notification(Store *store, int64_t id, NotificationRow *row) {
    return table_find(store, &notifications, "WHERE id = ?", ARGUMENTS(INTEGER(id)), row);
}

bool store_oldest_notification(Store *store, int64_t experiment, int64_t hook, NotificationRow *row) {
    return table_find(store, &notifications, "WHERE experiment = ? AND hook = ? ORDER BY id LIMIT 1",
                      ARGUMENTS(INTEGER(experiment), INTEGER(hook)), row);
}

void store_remove_notification(Store *store, int64_t id) {
    store_run(store, "DELETE FROM notifications WHERE id = ?", ARGUMENTS(INTEGER(id)));
}

void store_remove_notifications_for(Store *store, int64_t experiment, int64_t hook) {
    store_run(store, "DELETE FROM notifications WHERE experiment = ? AND hook = ?",
              ARGUMENTS(INTEGER(experiment), INTEGER(hook)));
}
