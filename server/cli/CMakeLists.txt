trimpot_library(cli trimpot_api PkgConfig::libcurl)
