// The neutral plan that every job kind lowers to.
#pragma once

typedef struct Plan Plan;
