# The host's collectives, as a plug-in that sees only the C headers. Without MPI, a job has one process.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "No MPI, so no distributed training. For that: apt-get install libopenmpi-dev openmpi-bin")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(eagerly_mpi MODULE ${sources})
target_link_libraries(eagerly_mpi PRIVATE eagerly_abi MPI::MPI_CXX Threads::Threads)
target_compile_options(eagerly_mpi PRIVATE -fno-trapping-math -fwrapv)
set_target_properties(eagerly_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${EAGERLY_PACKAGE}")
install(TARGETS eagerly_mpi LIBRARY DESTINATION eagerly)
