# The library behind the Python package: libtracesweep's objects, and native.c.
add_library(tracesweep-python MODULE ${CMAKE_CURRENT_LIST_DIR}/native.c)
target_link_libraries(tracesweep-python PRIVATE tsw_core)
target_link_options(tracesweep-python PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/engine/api/exports.map")
set(python_package ${PROJECT_BINARY_DIR}/python/tracesweep)
set_target_properties(tracesweep-python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${python_package})

if(SKBUILD) # pip is building a wheel
  install(TARGETS tracesweep-python DESTINATION tracesweep COMPONENT python)
  install(TARGETS tracesweep DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
elseif(top_level) # PYTHONPATH=build/python then finds the package, with nothing installed
  file(MAKE_DIRECTORY ${python_package})
  file(GLOB python_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/tracesweep/*.py)
  foreach(source ${python_sources})
    get_filename_component(name ${source} NAME)
    file(CREATE_LINK ${source} ${python_package}/${name} SYMBOLIC COPY_ON_ERROR)
  endforeach()
else()
  set_target_properties(tracesweep-python PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
