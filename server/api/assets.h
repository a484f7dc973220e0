// The dashboard's files. The library trimpot_web (web/CMakeLists.txt) defines the table; while there is no such
// library, the service has no dashboard. They are served without a token, and "/" is "/index.html".
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; // such as /app.js
    const char *type; // the whole Content-Type
    const unsigned char *bytes;
    size_t length;
} Asset;

// Ends with an entry whose path is NULL.
extern const Asset web_assets[];
