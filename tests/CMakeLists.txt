# The folders here mirror those of the source. In any of them, test_NAME.c is the cmocka program
# unit_NAME, test_NAME.py is the test cli_NAME, and tests.cmake adds whatever else they need.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS test_*.c)
  foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${name})
    add_executable(unit_${name} ${source})
    target_link_libraries(unit_${name} PRIVATE tsw_core PkgConfig::CMOCKA)
    target_compile_definitions(unit_${name} PRIVATE TSW_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
    add_test(NAME unit_${name} COMMAND unit_${name})
    set_tests_properties(unit_${name} PROPERTIES LABELS unit TIMEOUT 300)
  endforeach()
endif()

# The first Python on the PATH need not be the one that has the system's packages.
if(NOT TSW_PYTHON)
  foreach(python python3 /usr/bin/python3)
    execute_process(COMMAND ${python} -c "import h5py, pandas, sys; print(sys.executable, end='')"
      OUTPUT_VARIABLE found RESULT_VARIABLE failed ERROR_QUIET)
    if(NOT failed)
      set(TSW_PYTHON ${found} CACHE FILEPATH "A Python with h5py and pandas, for the tests" FORCE)
    endif()
  endforeach()
endif()
if(NOT TSW_PYTHON)
  set(TSW_PYTHON python3) # so that those tests fail by naming the missing module
endif()
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS test_*.py)
foreach(source ${cli_sources})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "cli_" name ${name})
  add_test(NAME ${name} COMMAND ${TSW_PYTHON} -B ${source})
  set_tests_properties(${name} PROPERTIES LABELS cli TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "TSW_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support")
endforeach()

file(GLOB_RECURSE test_parts CONFIGURE_DEPENDS tests.cmake)
foreach(part ${test_parts})
  include(${part})
endforeach()
