#include "base/base64.h"

#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>

json_t *base64_encode(const void *bytes, size_t length) {
    gnutls_datum_t text = {0};
    if (length && gnutls_base64_encode2(&(gnutls_datum_t){(unsigned char *)bytes, length}, &text) != 0)
        abort(); // only for lack of memory: see base/memory.h
    json_t *encoded = json_stringn(text.data ? (const char *)text.data : "", text.size);
    gnutls_free(text.data);
    return encoded;
}

bool base64_decode(const char *text, Buffer *bytes) {
    gnutls_datum_t decoded = {0};
    if (*text && gnutls_base64_decode2(&(gnutls_datum_t){(unsigned char *)text, strlen(text)}, &decoded) != 0)
        return false;
    buffer_append(bytes, decoded.data, decoded.size);
    gnutls_free(decoded.data);
    return true;
}
