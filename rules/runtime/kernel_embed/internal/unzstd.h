// The only code that needs the zstd library. Not for direct use.
#ifndef KERNEL_EMBED_INTERNAL_UNZSTD_H_
#define KERNEL_EMBED_INTERNAL_UNZSTD_H_

#include <zstd.h>

#include <string_view>

#include "kernel_embed/internal/abi.h"

KERNEL_EMBED_BEGIN_INTERNAL

KERNEL_EMBED_LOCAL inline const char* unzstd(std::string_view frame, std::string_view dictionary,
                                             char* out, std::size_t size) {
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (!context) return "out of memory";
  // As a prefix it is raw content, whatever it starts with.
  std::size_t result = ZSTD_DCtx_refPrefix(context, dictionary.data(), dictionary.size());
  if (!ZSTD_isError(result)) {
    result = ZSTD_decompressDCtx(context, out, size, frame.data(), frame.size());
  }
  ZSTD_freeDCtx(context);
  if (ZSTD_isError(result)) return ZSTD_getErrorName(result);
  return result == size ? nullptr : "wrong size";
}

KERNEL_EMBED_END_INTERNAL

#endif  // KERNEL_EMBED_INTERNAL_UNZSTD_H_
