# After `pip install .` at the repository's root:
#
#   cmake -S examples/cmake -B /tmp/demo && cmake --build /tmp/demo && /tmp/demo/list_kernels
cmake_minimum_required(VERSION 3.20)
project(list_kernels CXX)

execute_process(
  COMMAND kernel-embed path cmake
  OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
include("${module}")

kernel_embed_library(amd SRCS ../quickstart/hsa OPTIONS --root=../quickstart --include=*.co)
kernel_embed_library(everything SRCS ../cuda/saxpy.ptx DEPS amd OPTIONS --root=..)

add_executable(list_kernels main.cc)
target_link_libraries(list_kernels PRIVATE everything)
