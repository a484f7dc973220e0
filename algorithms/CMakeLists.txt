trimpot_library(algorithms trimpot_base gsl PkgConfig::openblas)
