# The config file for find_package(kernel_embed). pip installs this file and KernelEmbed.cmake in
# different folders, so this file asks the kernel-embed command where the module is.
find_program(KERNEL_EMBED kernel-embed HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
  "${CMAKE_CURRENT_LIST_DIR}/../../../Scripts")
execute_process(COMMAND "${KERNEL_EMBED}" path cmake
  OUTPUT_VARIABLE _kernel_embed_module OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS "${_kernel_embed_module}")
  include("${_kernel_embed_module}")
else()
  set(kernel_embed_FOUND FALSE)
  set(kernel_embed_NOT_FOUND_MESSAGE
    "The kernel-embed command could not be run. Install it with pip, or set KERNEL_EMBED to its path.")
endif()
