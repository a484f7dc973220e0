trimpot_library(data trimpot_views)
