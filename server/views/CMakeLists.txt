trimpot_library(views trimpot_values)
