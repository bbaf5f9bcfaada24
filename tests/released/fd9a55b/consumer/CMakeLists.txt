cmake_minimum_required(VERSION 3.20)
project(released CXX)

execute_process(COMMAND kernel-embed path cmake OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${module}")

kernel_embed_library(renamed SRCS hsa/gfx942/ops $<1:hsa/gfx950/ops> SIDECAR
  OPTIONS --include=*.co --strip-prefix=hsa --prefix=v2/ --sidecar-per-arch "--archs=gfx942,gfx950,90-real")
kernel_embed_table(tuned MAP renamed SRCS hsa/gfx942/tuned.v1.csv hsa/gfx950/tuned.csv
  OPTIONS --namespace=mine::tuned --name-column=symbol --file-column=file
    --column=dtype=string --column=waves=float --column=in_no_table=int
    --variant=MI300 --variant=MI308 --waive=gfx942/ops/gone.co)

get_target_property(directory renamed KERNEL_EMBED_DIRECTORY)
file(GENERATE OUTPUT directory.txt CONTENT "${directory}")
if(NOT TARGET kernel_embed_runtime)
  message(FATAL_ERROR "The runtime's target has another name.")
endif()

kernel_embed_install(TARGETS renamed tuned EXPORT mine COMPONENT kernels
  INCLUDE_DESTINATION include/mine SIDECAR_DESTINATION bin)
install(EXPORT mine NAMESPACE mine:: FILE mineConfig.cmake DESTINATION lib/cmake/mine COMPONENT kernels)
