#include "kernel_embed/internal/storage.h"
#include "kernel_embed/internal/unzstd.h"

KERNEL_EMBED_BEGIN_INTERNAL

const char* zstd_decompress(std::string_view frame, std::string_view dictionary, char* out,
                            std::size_t size) {
  return unzstd(frame, dictionary, out, size);
}

KERNEL_EMBED_END_INTERNAL
