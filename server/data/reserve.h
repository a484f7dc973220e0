// DATA/reserve holds a little of the disk back, so that once it is full there is still room to record the deletion
// that frees it. From any thread.
#pragma once

#include "server/config/config.h"

// Makes it, if it is missing and there is ample room.
void reserve_keep(const Config *config);
void reserve_release(const Config *config);
