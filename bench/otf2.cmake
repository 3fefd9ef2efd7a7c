# Both stand on libotf2 alone, so that they share no code with what they measure.
if(TSW_HAVE_OTF2)
  add_executable(generate-otf2 bench/otf2/generate.c)
  add_executable(read-otf2 bench/otf2/read.c)
  target_link_libraries(generate-otf2 PRIVATE tsw_common)
  target_link_libraries(read-otf2 PRIVATE tsw_common)
endif()
