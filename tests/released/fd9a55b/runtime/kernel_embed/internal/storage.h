// What a map is made of: its index, and the ways to its bytes. Not for direct use.
#ifndef KERNEL_EMBED_INTERNAL_STORAGE_H_
#define KERNEL_EMBED_INTERNAL_STORAGE_H_

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "kernel_embed/internal/index.h"

KERNEL_EMBED_BEGIN

class Map;

namespace internal {

struct Cache;

// A function that takes an Error returns null on failure, and says why unless the Error is null.
struct Error {
  std::string text;
};

// Linked bytes are as trustworthy as the program. Others have a `name`, and are checked.
struct Shard {
  const char* bytes;
  const char* name;
};

// The frame to decompress next, and the codec's state, which the frames of one chain share.
struct Inflation {
  std::string_view frame, dictionary;
  char* out = nullptr;
  std::size_t size = 0;
  void* context = nullptr;
  void (*free_context)(void*) = nullptr;

  ~Inflation() {
    if (context) free_context(context);
  }
};

// All of a map that changes. It is zero at start-up.
struct State {
  std::atomic<Cache*> cache{nullptr};
};

// All of it is known at link time, so no constructor runs.
struct Source {
  const void* pack;
  std::size_t index_offset;
  Shard (*shard)(const Source&, u32 number, Error*);
  const Map* (*member)(const Source&, u32 number);
  // Null where blobs are used in place.
  const char* (*load)(const Source&, u32 entry, Error*);
  // Returns null, or the reason that it failed.
  const char* (*decompress)(Inflation&);
  State* state;

  const Index& index() const noexcept {
    const void* start = static_cast<const char*>(pack) + index_offset;
    return *static_cast<const Index*>(start);
  }
};

// What generated code calls. Their source files are linked only where they are named.
KERNEL_EMBED_API const char* load_once(const Source&, u32 entry, Error*);
KERNEL_EMBED_API void release_if_unloading(const Source&);
KERNEL_EMBED_API Shard sidecar_shard(const Source&, u32 number, Error*);
KERNEL_EMBED_API const char* zstd_decompress(Inflation&);
KERNEL_EMBED_API const void* c_handle(const Map&);

}  // namespace internal
KERNEL_EMBED_END

#endif  // KERNEL_EMBED_INTERNAL_STORAGE_H_
