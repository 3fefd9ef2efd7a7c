cmake_minimum_required(VERSION 3.18)
project(tracesweep VERSION 1.0.0 LANGUAGES C
  DESCRIPTION "Parallel analysis of Legion Prof, OTF2 and Massif logs")
include(GNUInstallDirs)

# As part of another project, only the library and the programs are built.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Once installed, still find libraries that came from conda, Spack or a module.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# A separate path for the build tree would be padded with empty entries, which make the loader look
# in the current folder: one full of other people's files.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

option(TSW_WITH_OTF2 "Read and write OTF2 where libotf2 is installed" ON)
option(TSW_WITH_MPI "Build tracesweep-mpi where MPI is installed" ON)
option(TSW_STATIC_HDF5 "Link HDF5 into the program where it has a static library" ON)
option(TSW_BUILD_TESTS "Build the tests and the benchmarks' tools" ${top_level})
option(TSW_WERROR "Treat warnings as errors" OFF)
set(TSW_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

# What every target of ours compiles and links with.
add_library(tsw_common INTERFACE)
target_include_directories(tsw_common INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_compile_definitions(tsw_common INTERFACE _GNU_SOURCE TSW_VERSION="${PROJECT_VERSION}")
# Fused multiply-add would make results differ between machines.
target_compile_options(tsw_common INTERFACE -Wall -Wextra -Wshadow -Wstrict-prototypes
  -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${TSW_WERROR}>:-Werror>)
if(TSW_SANITIZE)
  target_compile_options(tsw_common INTERFACE -fsanitize=${TSW_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(tsw_common INTERFACE -fsanitize=${TSW_SANITIZE})
endif()

# Skylake and Cascade Lake, common in clusters, slow down on a jump that crosses 32 bytes.
include(CheckCCompilerFlag)
set(aligned_jumps -mbranches-within-32B-boundaries)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  string(PREPEND aligned_jumps -Wa,)
endif()
check_c_compiler_flag(${aligned_jumps} TSW_CAN_ALIGN_JUMPS)
if(TSW_CAN_ALIGN_JUMPS)
  target_compile_options(tsw_common INTERFACE ${aligned_jumps})
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_C_FLAGS MATCHES "-O")
  target_compile_options(tsw_common INTERFACE -O2) # a parent project chose nothing
endif()

include(configs/cmake/libraries.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  kernels/*.c io/*.c engine/*.c)
list(FILTER core_sources EXCLUDE REGEX "^engine/(cli|mpi|python|present/report/node_modules)/")
add_library(tsw_objects OBJECT ${core_sources})
target_link_libraries(tsw_objects PUBLIC tsw_common)

# Link this to get the whole engine, internal functions included.
add_library(tsw_core INTERFACE)
target_sources(tsw_core INTERFACE $<TARGET_OBJECTS:tsw_objects>)
target_link_libraries(tsw_core INTERFACE tsw_common)

include(engine/present/report/embed.cmake OPTIONAL)
include(engine/api/library.cmake)
include(engine/cli/program.cmake)
include(engine/mpi/program.cmake)
include(engine/python/package.cmake OPTIONAL)
include(configs/packaging/install.cmake)
if(top_level)
  include(configs/packaging/cpack.cmake)
endif()

if(TSW_BUILD_TESTS)
  # The generators write gzip with zlib, and the tests check our streams against it.
  find_package(ZLIB REQUIRED)
  link_libraries(ZLIB::ZLIB)
  file(GLOB bench_parts CONFIGURE_DEPENDS bench/*.cmake)
  foreach(part ${bench_parts})
    include(${part})
  endforeach()
  enable_testing()
  add_subdirectory(tests)
endif()
