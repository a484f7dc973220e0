# The service, and the sidecar of the kubernetes runner.
FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/build

FROM debian:12-slim
# Both stages install libcurl's GnuTLS flavour.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libcurl3-gnutls libgnutls30 libgsl27 libjansson4 \
        libmicrohttpd12 libnghttp2-14 libopenblas0-pthread libpcre2-8-0 libsqlite3-0 libuuid1 libyaml-0-2 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/lib/trimpot
COPY --from=build /source/build/trimpot /source/build/trimpot-shim /usr/local/bin/
USER 65532:65532
WORKDIR /var/lib/trimpot
EXPOSE 8080
ENTRYPOINT ["trimpot"]
CMD ["--help"]
