if(DPKG_SHLIBDEPS AND NOT TSW_SANITIZE)
  add_test(NAME packages COMMAND ${CMAKE_CURRENT_LIST_DIR}/check.sh deb)
  # Both install from this build folder, and write its manifest.
  set_tests_properties(packages cli_install PROPERTIES RESOURCE_LOCK install)
  set_tests_properties(packages PROPERTIES TIMEOUT 300 ENVIRONMENT TSW_BUILD=${PROJECT_BINARY_DIR})
endif()
