cmake_minimum_required(VERSION 3.20)
project(released CXX)

execute_process(COMMAND kernel-embed path cmake OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${module}")

kernel_embed_library(amd SRCS hsa extra ZSTD OPTIONS --include=add.co)
kernel_embed_library(k SRCS other DATA table.txt INFO info.json DEPS amd SIDECAR)

add_executable(app print_k.cc print_map.cc)
target_link_libraries(app PRIVATE k)

get_target_property(sidecar k KERNEL_EMBED_SIDECAR)
get_target_property(index amd KERNEL_EMBED_INDEX)
add_custom_command(TARGET app POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E copy "${sidecar}" "${index}" "$<TARGET_FILE_DIR:app>")
