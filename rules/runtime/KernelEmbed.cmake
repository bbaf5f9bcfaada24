# kernel_embed_library(<name> [SRCS <path>...] [DATA <path>...] [INFO <json>...] [DEPS <map>...]
#                      [ZSTD] [SIDECAR] [OPTIONS <flag of kernel-embed embed>...])
#
# Adds the static library <name>, with the header <name>.h. Keys are paths within the current source
# or binary folder. A side-car is written to the file in the target's property KERNEL_EMBED_SIDECAR.
# Needs CMake 3.20. docs/command.md has an example.
include_guard(GLOBAL)

find_program(KERNEL_EMBED kernel-embed REQUIRED)

function(_kernel_embed_runtime name)
  if(TARGET ${name})
    return()
  endif()
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_compile_features(${name} PUBLIC cxx_std_17)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(kernel_embed_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ZSTD;SIDECAR" "" "SRCS;DATA;INFO;DEPS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernel_embed_library(${name}): put SRCS before ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(dir "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernels")
  set(stem "${dir}/${name}")
  set(flags ${arg_OPTIONS})
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  list(PREPEND flags "--label=${PROJECT_NAME}//${folder}:${name}")
  set(inputs "")
  set(byproducts "${stem}.h")

  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    list(APPEND flags --form=object --cpu=${CMAKE_SYSTEM_PROCESSOR})
    set(payload "${stem}.o")
  elseif(CMAKE_ASM_COMPILER_LOADED AND NOT MSVC)
    list(APPEND flags --form=assembly)
    set(payload "${stem}.S")
  else()
    list(APPEND flags --form=source)
    set(payload "${stem}.data.cc")
  endif()

  # In a file, since thousands of paths overflow a command line.
  list(JOIN arg_SRCS "\n" listed)
  file(GENERATE OUTPUT "${stem}.srcs" CONTENT "${listed}\n")
  foreach(path IN LISTS arg_SRCS arg_DATA arg_INFO)
    get_filename_component(path "${path}" ABSOLUTE)
    if(NOT IS_DIRECTORY "${path}")
      list(APPEND inputs "${path}")
    endif()
  endforeach()
  list(TRANSFORM arg_DATA PREPEND "--data=")
  list(TRANSFORM arg_INFO PREPEND "--info=")
  foreach(dep IN LISTS arg_DEPS)
    get_target_property(index ${dep} KERNEL_EMBED_INDEX)
    list(APPEND flags "--dep=${index}")
    list(APPEND inputs "${index}" ${dep})
  endforeach()

  _kernel_embed_runtime(kernel_embed_runtime lazy.cc sidecar.cc)
  find_package(Threads REQUIRED)
  set(libraries kernel_embed_runtime Threads::Threads ${CMAKE_DL_LIBS})
  if(arg_ZSTD)
    find_path(KERNEL_EMBED_ZSTD_INCLUDE zstd.h REQUIRED)
    find_library(KERNEL_EMBED_ZSTD_LIBRARY zstd REQUIRED)
    _kernel_embed_runtime(kernel_embed_zstd zstd.cc)
    target_include_directories(kernel_embed_zstd PRIVATE "${KERNEL_EMBED_ZSTD_INCLUDE}")
    list(APPEND libraries kernel_embed_zstd "${KERNEL_EMBED_ZSTD_LIBRARY}")
    list(APPEND flags --compression=zstd)
  endif()
  if(arg_SIDECAR)
    list(APPEND flags --storage=sidecar)
    list(APPEND byproducts "${stem}.kpack")
  endif()

  # The header is a byproduct so that it keeps its time, and user code is not compiled again.
  add_custom_command(
    OUTPUT "${stem}.cc" "${payload}" "${stem}.index"
    BYPRODUCTS ${byproducts}
    COMMAND "${KERNEL_EMBED}" embed "--name=${name}" "--output-dir=${dir}" "--depfile=${stem}.d"
      "--root=${CMAKE_CURRENT_SOURCE_DIR}" "--root=${CMAKE_CURRENT_BINARY_DIR}"
      "--srcs-from=${stem}.srcs" ${arg_DATA} ${arg_INFO} ${flags}
    DEPENDS "${KERNEL_EMBED}" "${stem}.srcs" ${inputs}
    DEPFILE "${stem}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Embedding the kernels of ${name}"
    VERBATIM)
  add_library(${name} STATIC "${stem}.cc" "${payload}")
  target_include_directories(${name} PUBLIC "${dir}")
  target_link_libraries(${name} PUBLIC ${arg_DEPS} ${libraries})
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    KERNEL_EMBED_INDEX "${stem}.index" KERNEL_EMBED_SIDECAR "${stem}.kpack")
endfunction()
