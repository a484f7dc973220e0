// Reading connections, kept for reuse. Any thread may borrow one.
#pragma once

#include "store/store.h"

typedef struct Readers Readers;

Readers *readers_new(const char *data_folder);
void readers_free(Readers *readers);

Store *readers_borrow(Readers *readers, Error *error);
// Ends the snapshot. False if a read failed, in which case what was read is incomplete.
bool readers_return(Readers *readers, Store *store, Error *error);
