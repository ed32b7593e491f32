# find_package(eagerly), with eagerly_DIR set to what `eagerly info --cmake-dir` prints, gives two targets:
#   eagerly::eagerly   the C++ library
#   eagerly::backend   the C header alone, for plug-ins
get_filename_component(eagerly_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

if(NOT TARGET eagerly::eagerly)
  add_library(eagerly::backend INTERFACE IMPORTED)
  set_target_properties(eagerly::backend PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${eagerly_ROOT_DIR}/include")

  add_library(eagerly::eagerly SHARED IMPORTED)
  set_target_properties(eagerly::eagerly PROPERTIES
    IMPORTED_LOCATION "${eagerly_ROOT_DIR}/libeagerly.so"
    IMPORTED_SONAME libeagerly.so
    INTERFACE_LINK_LIBRARIES eagerly::backend
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY
    INTERFACE_COMPILE_OPTIONS -fno-strict-aliasing)
endif()
