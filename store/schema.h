// The database's format. Format N is what the first N migrations make.
#pragma once

#include "store/store.h"

int schema_format(void);
// 0 for a new database. Fails, having written nothing, for one that is damaged, foreign or newer.
bool schema_read_format(Store *store, int *format, Error *error);
// Applies the migrations after `format`, all or none.
bool schema_migrate(Store *store, int format, StoreConversion *convert, Error *error);
