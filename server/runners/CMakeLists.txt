trimpot_library(runners trimpot_config trimpot_trialgen PkgConfig::libcurl)
