# The program holds the engine's objects itself, so that it starts fast and runs from anywhere.
file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(tsw_cli OBJECT ${cli_sources})
target_link_libraries(tsw_cli PUBLIC tsw_common)

add_executable(tracesweep ${CMAKE_CURRENT_LIST_DIR}/main.c)

# Debian's shared HDF5 loads thirty more libraries for its S3 driver, which takes several times as
# long as the rest of starting. From the archive beside it, the linker takes only what is used.
string(REGEX REPLACE "\\.so$" ".a" hdf5_archive "${HDF5_C_LIBRARY_hdf5}")
if(TSW_STATIC_HDF5 AND EXISTS "${hdf5_archive}")
  include(CheckSymbolExists)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${hdf5_archive} ${HDF5_C_LIBRARIES})
  check_symbol_exists(H5Fopen hdf5.h TSW_HDF5_ARCHIVE_LINKS)
  cmake_pop_check_state()
  if(TSW_HDF5_ARCHIVE_LINKS)
    target_link_libraries(tracesweep PRIVATE ${hdf5_archive})
    target_link_options(tracesweep PRIVATE LINKER:--as-needed)
  endif()
endif()
target_link_libraries(tracesweep PRIVATE tsw_cli tsw_core)
