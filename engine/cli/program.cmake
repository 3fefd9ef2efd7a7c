# The program holds the engine's objects itself, so that it starts fast and runs from anywhere.
file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(tsw_cli OBJECT ${cli_sources})
target_link_libraries(tsw_cli PUBLIC tsw_common)

add_executable(tracesweep ${CMAKE_CURRENT_LIST_DIR}/main.c)
target_link_libraries(tracesweep PRIVATE tsw_cli tsw_core)
