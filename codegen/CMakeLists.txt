# The generator runs at configure time, because the specs decide which files there are. It rewrites only those that
# change, and editing a spec makes the next build configure again.
file(GLOB inputs CONFIGURE_DEPENDS *.py "${PROJECT_SOURCE_DIR}/ops/specs/*.y*ml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})

execute_process(
  COMMAND "${Python_EXECUTABLE}" -B -m codegen --specs ops/specs --sources ops/src --out "${EAGERLY_GENERATED}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The ops could not be generated; the cause is above.")
endif()
