// Base64, as Kubernetes uses it for bytes in JSON.
#pragma once

#include "base/json.h"

// A string, for the caller to release.
json_t *base64_encode(const void *bytes, size_t length);
// Appends the bytes. False if `text` is not base64.
bool base64_decode(const char *text, Buffer *bytes);
