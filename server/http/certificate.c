// Reading a certificate and its key, and making a self-signed pair.
#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/http/listener.h"

enum { PEM_LIMIT = 1 << 20, DAY = 24 * 3600, VALID_DAYS = 3650, RENEWED_DAYS_BEFORE_END = 90 };

static gnutls_datum_t datum_of(const char *text) {
    return (gnutls_datum_t){(unsigned char *)text, strlen(text)};
}

static char *read_pem(const char *path, Error *error) {
    AUTO_BUFFER Buffer text = {.limit = PEM_LIMIT};
    return file_read(path, &text, error) ? buffer_detach(&text) : NULL;
}

bool tls_identity_load(TlsIdentity *identity, const char *certificate_path, const char *key_path, Error *error) {
    tls_identity_free(identity);
    identity->key = read_pem(key_path, error);
    identity->certificate = identity->key ? read_pem(certificate_path, error) : NULL;
    if (!identity->certificate)
        return error_set(error, ERROR_INVALID, "%s", error->message);
    gnutls_certificate_credentials_t credentials;
    gnutls_datum_t certificate = datum_of(identity->certificate), key = datum_of(identity->key);
    int result = gnutls_certificate_allocate_credentials(&credentials);
    if (result >= 0) {
        result = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(credentials);
    }
    return result >= 0 || error_set(error, ERROR_INVALID, "%s and %s are not a PEM certificate and its key: %s",
                                    certificate_path, key_path, gnutls_strerror(result));
}

static bool is_good_for(const TlsIdentity *identity, const char *const *hosts) {
    gnutls_x509_crt_t certificate = NULL;
    gnutls_datum_t pem = datum_of(identity->certificate);
    bool good = gnutls_x509_crt_init(&certificate) >= 0 &&
                gnutls_x509_crt_import(certificate, &pem, GNUTLS_X509_FMT_PEM) >= 0 &&
                gnutls_x509_crt_get_expiration_time(certificate) > time(NULL) + RENEWED_DAYS_BEFORE_END * DAY;
    for (; good && *hosts; hosts++)
        good = gnutls_x509_crt_check_hostname(certificate, *hosts);
    gnutls_x509_crt_deinit(certificate);
    return good;
}

static bool add_host(gnutls_x509_crt_t certificate, const char *host) {
    unsigned char address[16];
    size_t size = inet_pton(AF_INET, host, address) == 1 ? 4 : inet_pton(AF_INET6, host, address) == 1 ? 16 : 0;
    return gnutls_x509_crt_set_subject_alt_name(certificate, size ? GNUTLS_SAN_IPADDRESS : GNUTLS_SAN_DNSNAME,
                                                size ? (const void *)address : host, size ? size : strlen(host),
                                                GNUTLS_FSAN_APPEND) >= 0;
}

// It is no authority, so trusting it trusts this service alone.
static bool sign_certificate(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, const char *const *hosts) {
    unsigned char serial[16] = {1};
    time_t now = time(NULL);
    bool ok = gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof serial - 1) >= 0 &&
              gnutls_x509_crt_set_serial(certificate, serial, sizeof serial) >= 0 &&
              gnutls_x509_crt_set_version(certificate, 3) >= 0 && gnutls_x509_crt_set_key(certificate, key) >= 0 &&
              gnutls_x509_crt_set_dn(certificate, "CN=self-signed", NULL) >= 0 &&
              gnutls_x509_crt_set_activation_time(certificate, now - DAY) >= 0 &&
              gnutls_x509_crt_set_expiration_time(certificate, now + (time_t)VALID_DAYS * DAY) >= 0 &&
              gnutls_x509_crt_set_basic_constraints(certificate, 0, -1) >= 0 &&
              gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0) >= 0;
    for (; ok && *hosts; hosts++)
        ok = add_host(certificate, *hosts);
    return ok && gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0) >= 0;
}

static bool make_pair(const char *certificate_path, const char *key_path, const char *const *hosts, Error *error) {
    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t certificate = NULL;
    gnutls_datum_t key_pem = {0}, certificate_pem = {0};
    bool ok =
        gnutls_x509_privkey_init(&key) >= 0 && gnutls_x509_crt_init(&certificate) >= 0 &&
        gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) >= 0 &&
        sign_certificate(certificate, key, hosts) &&
        gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &key_pem) >= 0 &&
        gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &certificate_pem) >= 0;
    ok = ok ? file_write_atomically(key_path, key_pem.data, key_pem.size, error) &&
                  file_write_atomically(certificate_path, certificate_pem.data, certificate_pem.size, error)
            : error_set(error, ERROR_SYSTEM, "cannot make a certificate");
    gnutls_free(key_pem.data);
    gnutls_free(certificate_pem.data);
    gnutls_x509_crt_deinit(certificate);
    gnutls_x509_privkey_deinit(key);
    return ok;
}

bool tls_identity_ensure(TlsIdentity *identity, const char *certificate_path, const char *key_path,
                         const char *const *hosts, Error *error) {
    if (tls_identity_load(identity, certificate_path, key_path, error) && is_good_for(identity, hosts))
        return true;
    return make_pair(certificate_path, key_path, hosts, error) &&
           tls_identity_load(identity, certificate_path, key_path, error);
}

void tls_identity_free(TlsIdentity *identity) {
    free(TAKE(identity->certificate));
    free(TAKE(identity->key));
}
