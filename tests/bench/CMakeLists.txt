add_executable(sampler_speed sampler_speed.c)
target_link_libraries(sampler_speed PRIVATE trimpot_algorithms)

foreach(program advice_rates confirm_gain)
  add_executable(${program} analysis/${program}.c analysis/simulation.c)
  target_link_libraries(${program} PRIVATE trimpot_algorithms)
endforeach()
