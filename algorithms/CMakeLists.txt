trimpot_library(algorithms trimpot_base PkgConfig::openblas gsl)
# These let the compiler vectorise the samplers' loops. NaN and infinities keep their meaning.
target_compile_options(trimpot_algorithms PRIVATE -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast)
