// What maps share whose bytes are not used in place: compressed, side-car or over-aligned ones.
#ifndef KERNEL_EMBED_LAZY_H_
#define KERNEL_EMBED_LAZY_H_

#include <initializer_list>
#include <mutex>

#include "kernel_embed/kernel_embed.h"

namespace kernel_embed::internal {

constexpr u32 kFormatVersion = 1, kIndexPart = 1, kShardPart = 2;
constexpr u32 kRaw = 0, kZstd = 1, kNoDictionary = 0xFFFFFFFF;

// Bytes that are fetched once. A failure leaves it empty, so that the next call tries again.
struct Slot {
  std::mutex mutex;
  const char* bytes = nullptr;
  void* allocation = nullptr;  // From malloc: a blob's memory, or a side-car's path.
};

struct Cache {
  Slot* extents;
  Slot* shards;
  Slot directory;  // Where the program says the side-cars are.
};

// Made on first use and kept. Null if memory is short.
KERNEL_EMBED_API Cache* cache_of(const Source& source, Error* error);
KERNEL_EMBED_API void free_cache(const Source& source);

KERNEL_EMBED_API u32 crc32(const void* data, std::size_t size);

// Null if `bytes` start with a whole part of this kind, or else what is wrong.
KERNEL_EMBED_API const char* check_part(const char* bytes, u64 size, u32 kind);

// Joins the pieces into *error, unless that is null.
KERNEL_EMBED_API std::nullptr_t fail(Error* error, std::initializer_list<std::string_view> pieces);

}  // namespace kernel_embed::internal

#endif  // KERNEL_EMBED_LAZY_H_
