// The only file that needs the zstd library.
#include <zstd.h>

#include "kernel_embed/internal/source.h"

namespace kernel_embed::internal {

const char* zstd_decompress(Bytes frame, Bytes dictionary, char* out, size_t size) {
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (!context) return "out of memory";
  const size_t result = ZSTD_decompress_usingDict(context, out, size, frame.data, frame.size,
                                                  dictionary.data, dictionary.size);
  ZSTD_freeDCtx(context);
  if (ZSTD_isError(result)) return ZSTD_getErrorName(result);
  return result == size ? nullptr : "wrong size";
}

}  // namespace kernel_embed::internal
