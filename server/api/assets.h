// The dashboard's files. The library trimpot_web (web/CMakeLists.txt) defines the table.
// They are served without a token, and "/" is "/index.html".
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; // such as /main.js
    const char *type; // the whole Content-Type
    const unsigned char *bytes, *end;
} Asset;

// Ends with an entry whose path is NULL.
extern const Asset web_assets[];
