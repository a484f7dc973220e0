// The kinds of object that the service keeps.
#pragma once

// Stored: only append.
typedef enum {
    RESOURCE_EXPERIMENT,
    RESOURCE_TRIAL,
    RESOURCE_SUGGESTION,
    RESOURCE_CONFIG_MAP,
    RESOURCE_SECRET,
} Resource;
