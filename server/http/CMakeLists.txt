trimpot_library(http trimpot_base PkgConfig::libmicrohttpd PkgConfig::gnutls)
