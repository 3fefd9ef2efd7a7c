add_library(interfere MODULE ${CMAKE_CURRENT_LIST_DIR}/interfere.c)
target_compile_definitions(interfere PRIVATE _GNU_SOURCE)
target_link_libraries(interfere PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(interfere PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
