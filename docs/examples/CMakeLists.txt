# Builds the example against an installed tracesweep, or with -DTRACESWEEP_GIT=URL against one that
# is fetched and built with it.
cmake_minimum_required(VERSION 3.18)
project(hot_spots C)

if(TRACESWEEP_GIT)
  include(FetchContent)
  FetchContent_Declare(tracesweep GIT_REPOSITORY ${TRACESWEEP_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(tracesweep)
else()
  find_package(tracesweep 1 REQUIRED)
endif()

add_executable(hot_spots hot_spots.c)
target_link_libraries(hot_spots PRIVATE tracesweep::tracesweep)
