trimpot_library(notify trimpot_config PkgConfig::libcurl)
