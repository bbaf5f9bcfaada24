# Any later release is compatible, because each release keeps the features of the earlier ones.
find_program(KERNEL_EMBED kernel-embed HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
  "${CMAKE_CURRENT_LIST_DIR}/../../../Scripts")
execute_process(COMMAND "${KERNEL_EMBED}" --version OUTPUT_VARIABLE PACKAGE_VERSION)
string(REGEX MATCH "[0-9.]+" PACKAGE_VERSION "${PACKAGE_VERSION}")
if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
