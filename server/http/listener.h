// Listening sockets, and the certificate that a TLS listener presents.
#pragma once

#include "base/error.h"

typedef struct {
    int socket;     // -1 if there is none
    char host[264]; // as given, with an IPv6 address in brackets
    int port;
    bool loopback;   // only this host can connect
    bool everywhere; // on all interfaces
} Listener;

// `address` is HOST:PORT; an empty host is all interfaces, and port 0 is any free one. Unless `beyond_loopback` is
// set, an address that other hosts could reach fails as forbidden, before anything listens.
bool listener_open(Listener *listener, const char *address, bool beyond_loopback, Error *error);
void listener_close(Listener *listener);

typedef struct {
    char *certificate, *key; // PEM text
} TlsIdentity;

// Fails as invalid unless the files hold a certificate and its key.
bool tls_identity_load(TlsIdentity *identity, const char *certificate_path, const char *key_path, Error *error);
// Loads a self-signed certificate that is good for all of the NULL-terminated host names and addresses. A new one
// is made when it is missing, lacks a name or is near its end.
bool tls_identity_ensure(TlsIdentity *identity, const char *certificate_path, const char *key_path,
                         const char *const *hosts, Error *error);
void tls_identity_free(TlsIdentity *identity);
