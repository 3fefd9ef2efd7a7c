add_executable(stopwatch ${CMAKE_CURRENT_LIST_DIR}/stopwatch.c)
target_link_libraries(stopwatch PRIVATE tsw_common)
add_executable(bench-kernels ${CMAKE_CURRENT_LIST_DIR}/kernels.c)
target_link_libraries(bench-kernels PRIVATE tsw_core)
