trimpot_library(http trimpot_base PkgConfig::libmicrohttpd PkgConfig::libnghttp2 PkgConfig::gnutls)
