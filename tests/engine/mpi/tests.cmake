# Started by test_mpi.py, which knows how to launch ranks.
if(TARGET tsw_mpi)
  add_executable(mpi_transport ${CMAKE_CURRENT_LIST_DIR}/transport.c)
  target_link_libraries(mpi_transport PRIVATE tsw_mpi tsw_core)
endif()
