// The only file that needs the zstd library.
#include <zstd.h>

#include "kernel_embed/kernel_embed.h"

namespace kernel_embed::internal {

const char* zstd_decompress(std::string_view frame, std::string_view dictionary, char* out,
                            std::size_t size) {
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (!context) return "out of memory";
  const std::size_t result = ZSTD_decompress_usingDict(
      context, out, size, frame.data(), frame.size(), dictionary.data(), dictionary.size());
  ZSTD_freeDCtx(context);
  if (ZSTD_isError(result)) return ZSTD_getErrorName(result);
  return result == size ? nullptr : "wrong size";
}

}  // namespace kernel_embed::internal
