trimpot_library(base PkgConfig::jansson PkgConfig::yaml-0.1 Threads::Threads m PkgConfig::libcurl PkgConfig::gnutls)
