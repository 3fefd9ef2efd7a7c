# test_project.py checks that the page is current.
add_executable(print-schema ${CMAKE_CURRENT_LIST_DIR}/print_schema.c)
target_link_libraries(print-schema PRIVATE tsw_core)
add_custom_target(update-schema COMMAND print-schema ${PROJECT_SOURCE_DIR}/docs/schema.md VERBATIM)
