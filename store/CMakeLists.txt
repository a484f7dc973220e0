trimpot_library(store trimpot_base PkgConfig::sqlite3 PkgConfig::uuid)
