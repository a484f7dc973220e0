// Brings the rows of data format 1 into format 2, where that needs the experiment's spec.
#pragma once

#include "store/store.h"

StoreConversion convert_format_1;
