// A bundled libcurl looks for certificate authorities where the machine that built it kept them. The linker passes
// every handle through here (--wrap), so that it trusts those of the system that it runs on.
#include <curl/curl.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker fixes these names
CURL *__real_curl_easy_init(void);
CURL *__wrap_curl_easy_init(void);
void __real_curl_easy_reset(CURL *curl);
void __wrap_curl_easy_reset(CURL *curl);

static CURL *trust_the_system(CURL *curl) {
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt", // Debian, Ubuntu, Arch
        "/etc/pki/tls/certs/ca-bundle.crt",   // RHEL, Fedora
        "/etc/ssl/ca-bundle.pem",             // SUSE
        "/etc/ssl/cert.pem",
        NULL,
    };
    const char *const *bundle = bundles;
    while (*bundle && access(*bundle, R_OK) != 0)
        bundle++;
    curl_easy_setopt(curl, CURLOPT_CAINFO, *bundle);
    return curl;
}

CURL *__wrap_curl_easy_init(void) {
    return trust_the_system(__real_curl_easy_init());
}

void __wrap_curl_easy_reset(CURL *curl) {
    __real_curl_easy_reset(curl);
    trust_the_system(curl);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
