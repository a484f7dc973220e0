trimpot_library(collectors trimpot_config PkgConfig::libpcre2-8 PkgConfig::libcurl)
