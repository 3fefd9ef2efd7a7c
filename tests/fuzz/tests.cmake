# Each targets/NAME.c is the program fuzz_NAME; see fuzz.h.
option(TSW_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)
set(fuzz_folder ${CMAKE_CURRENT_LIST_DIR})
add_library(fuzz_support OBJECT ${fuzz_folder}/fuzz.c ${fuzz_folder}/mutate.c)
target_link_libraries(fuzz_support PUBLIC tsw_common)
if(TSW_FUZZ)
  target_compile_options(tsw_objects PRIVATE -fsanitize=fuzzer-no-link)
  # Tracing comparisons helps to guess keywords, and only slows what parses none.
  file(GLOB_RECURSE arithmetic ${PROJECT_SOURCE_DIR}/kernels/*.c ${PROJECT_SOURCE_DIR}/engine/analysis/*.c
    ${PROJECT_SOURCE_DIR}/engine/link/*.c)
  set_source_files_properties(${arithmetic} TARGET_DIRECTORY tsw_objects
    PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
  # So that UBSAN_OPTIONS=halt_on_error=0 can list many findings in one run.
  target_compile_options(tsw_common INTERFACE -fsanitize-recover=undefined)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE ${fuzz_folder}/replay.c)
endif()

add_custom_target(fuzzers)
add_dependencies(fuzzers generate-legion)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${fuzz_folder}/targets/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support tsw_core)
  target_compile_definitions(fuzz_${name} PRIVATE TSW_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  add_dependencies(fuzzers fuzz_${name})
endforeach()

add_test(NAME fuzz_quick
  COMMAND ${TSW_PYTHON} -B ${fuzz_folder}/campaign.py --build ${PROJECT_BINARY_DIR} --quick)
set_tests_properties(fuzz_quick PROPERTIES LABELS fuzz TIMEOUT 600)

add_executable(cut-log ${fuzz_folder}/cut_log.c)
target_link_libraries(cut-log PRIVATE tsw_core)
