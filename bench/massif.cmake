add_executable(generate-massif ${CMAKE_CURRENT_LIST_DIR}/massif/generate.c)
target_link_libraries(generate-massif PRIVATE tsw_common)
