# What `cmake --install` puts where. The installed tree can be moved as a whole.
include(CMakePackageConfigHelpers)
set(packaging ${CMAKE_CURRENT_LIST_DIR})
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tracesweep)

install(TARGETS tracesweep)
install(TARGETS libtracesweep EXPORT tracesweep)
install(FILES engine/tracesweep.h TYPE INCLUDE)

install(EXPORT tracesweep NAMESPACE tracesweep:: FILE tracesweepConfig.cmake
  DESTINATION ${package_dir})
write_basic_package_version_file(tracesweepConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracesweepConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${packaging}/tracesweep.pc.in tracesweep.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracesweep.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES docs/tracesweep.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
set(programs tracesweep)
if(TARGET tracesweep-mpi)
  list(APPEND programs tracesweep-mpi)
  install(FILES docs/tracesweep.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME tracesweep-mpi.1)
endif()
foreach(program ${programs})
  install(FILES ${packaging}/completion.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tracesweep USE_SOURCE_PERMISSIONS
  PATTERN packaging EXCLUDE PATTERN cmake EXCLUDE)
set(manual_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/tracesweep)
install(DIRECTORY docs DESTINATION ${manual_dir} PATTERN tracesweep.1 EXCLUDE)
install(FILES LICENSE README.md DESTINATION ${manual_dir} OPTIONAL)
