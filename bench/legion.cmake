file(GLOB generator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/legion/*.c)
add_executable(generate-legion ${generator_sources})
target_link_libraries(generate-legion PRIVATE tsw_common)
