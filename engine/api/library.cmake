# libtracesweep, known to other projects as tracesweep::tracesweep.
add_library(libtracesweep SHARED $<TARGET_OBJECTS:tsw_objects>)
add_library(tracesweep::tracesweep ALIAS libtracesweep)
set_target_properties(libtracesweep PROPERTIES OUTPUT_NAME tracesweep EXPORT_NAME tracesweep
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_libraries(libtracesweep PRIVATE $<BUILD_INTERFACE:tsw_common>)
target_link_options(libtracesweep PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")

# A copy in a folder of its own, so that users of the build tree see no internal header.
configure_file(${PROJECT_SOURCE_DIR}/engine/tracesweep.h include/tracesweep.h COPYONLY)
target_include_directories(libtracesweep INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
