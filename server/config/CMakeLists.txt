trimpot_library(config trimpot_base PkgConfig::gnutls)
