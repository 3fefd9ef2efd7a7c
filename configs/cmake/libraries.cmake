# Finds the outside libraries, and adds them to tsw_common. An optional one that cannot be used is
# left out, with one line that says why.
include(CheckCSourceCompiles)
include(CMakePushCheckState)

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
# 1.10.3 brought H5Dread_chunk and H5Dwrite_chunk.
find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
pkg_check_modules(TSW_LIBRARIES REQUIRED IMPORTED_TARGET libisal libxxhash jansson libutf8proc)
target_include_directories(tsw_common SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
target_link_libraries(tsw_common INTERFACE OpenMP::OpenMP_C Threads::Threads ${HDF5_C_LIBRARIES}
  PkgConfig::TSW_LIBRARIES m)

# Sets `result` to whether a program builds beside the required libraries, and these as well. The
# answer is not kept, so that installing a package and configuring again is enough.
function(tsw_try_program result source include_dirs libraries)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS} ${TSW_LIBRARIES_INCLUDE_DIRS} ${include_dirs})
  set(CMAKE_REQUIRED_LIBRARIES ${libraries})
  check_c_source_compiles("${source}" tsw_program_builds)
  cmake_pop_check_state()
  set(${result} "${tsw_program_builds}" PARENT_SCOPE)
  unset(tsw_program_builds CACHE)
endfunction()

# The C library has iconv, but a conda environment puts GNU libiconv's header beside HDF5's, and
# that header names the functions of another library.
tsw_try_program(iconv_is_built_in "#include <iconv.h>
  int main(void) { return !iconv_open(0, 0); }" "" "")
if(NOT iconv_is_built_in)
  list(TRANSFORM HDF5_INCLUDE_DIRS APPEND /../lib OUTPUT_VARIABLE beside_hdf5)
  find_library(TSW_ICONV_LIBRARY iconv REQUIRED HINTS ${beside_hdf5} ${TSW_LIBRARIES_LIBRARY_DIRS})
  target_link_libraries(tsw_common INTERFACE ${TSW_ICONV_LIBRARY})
endif()

function(tsw_find_otf2)
  find_path(OTF2_INCLUDE_DIR otf2/otf2.h)
  find_library(OTF2_LIBRARY NAMES otf2 open-trace-format2)
  if(NOT OTF2_INCLUDE_DIR OR NOT OTF2_LIBRARY)
    message(STATUS "tracesweep: OTF2 is left out: libotf2 was not found")
    return()
  endif()
  tsw_try_program(usable "#include <otf2/otf2.h>
    _Static_assert(OTF2_VERSION_MAJOR >= 3, \"\");
    int main(void) { return !OTF2_Reader_Open(0); }" "${OTF2_INCLUDE_DIR}" "${OTF2_LIBRARY};m")
  if(NOT usable)
    message(STATUS "tracesweep: OTF2 is left out: the libotf2 in ${OTF2_INCLUDE_DIR} is older than "
      "3.0, or does not link")
    unset(OTF2_INCLUDE_DIR CACHE)
    unset(OTF2_LIBRARY CACHE)
    return()
  endif()
  set(TSW_HAVE_OTF2 ON PARENT_SCOPE)
  target_compile_definitions(tsw_common INTERFACE TSW_HAVE_OTF2)
  target_include_directories(tsw_common SYSTEM INTERFACE ${OTF2_INCLUDE_DIR})
  target_link_libraries(tsw_common INTERFACE ${OTF2_LIBRARY})
endfunction()
if(TSW_WITH_OTF2)
  tsw_find_otf2()
endif()

# Debian's openmpi-bin has the compiler wrapper but not the headers, and CMake's own search then
# stops with an error. So the wrapper is tried first.
if(TSW_WITH_MPI)
  find_program(MPI_C_COMPILER mpicc HINTS ${MPI_HOME} ENV MPI_HOME PATH_SUFFIXES bin)
  set(wrapper_failed 0)
  if(MPI_C_COMPILER)
    execute_process(COMMAND ${MPI_C_COMPILER} -E -include mpi.h -x c /dev/null
      RESULT_VARIABLE wrapper_failed OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(NOT wrapper_failed EQUAL 0)
    message(STATUS "tracesweep: tracesweep-mpi is left out: ${MPI_C_COMPILER} cannot find mpi.h; "
      "install MPI's development files (libopenmpi-dev)")
  else()
    find_package(MPI QUIET COMPONENTS C)
    if(NOT MPI_C_FOUND)
      message(STATUS "tracesweep: tracesweep-mpi is left out: no working MPI was found")
    endif()
  endif()
endif()
