// What a map's generated accessor defines and calls. Not for direct use.
//
// Each map that is not written as an object compiles this, so it includes next to nothing.
// tools/kernel_embed/emit/accessor_object.py relies on the same layouts and signatures.
#ifndef KERNEL_EMBED_INTERNAL_ACCESSOR_H_
#define KERNEL_EMBED_INTERNAL_ACCESSOR_H_

#include <cstddef>
#include <cstdint>

#include "kernel_embed/internal/abi.h"

KERNEL_EMBED_BEGIN

// It consists of a Source alone, so the address of one serves as the address of the other.
class Map;

namespace internal {

struct Error;
struct Index;
struct Inflation;
struct State;

// Linked bytes are as trustworthy as the program. Others have a `name`, and are checked.
struct Shard {
  const char* bytes;
  const char* name;
};

// A map's index, and the ways to its bytes. All of it is known at link time, so no constructor
// runs. A function that takes an Error returns null on failure, and says why unless that is null.
struct Source {
  const void* pack;
  std::size_t index_offset;
  Shard (*shard)(const Source&, std::uint32_t number, Error*);
  const Map* (*member)(const Source&, std::uint32_t number);
  // Null where blobs are used in place.
  const char* (*load)(const Source&, std::uint32_t entry, Error*);
  // Returns null, or the reason that it failed.
  const char* (*decompress)(Inflation&);
  State* state;

  const Index& index() const noexcept {
    const void* start = static_cast<const char*>(pack) + index_offset;
    return *static_cast<const Index*>(start);
  }
};

inline const Source& source_of(const Map& map) noexcept {
  return *static_cast<const Source*>(static_cast<const void*>(&map));
}

// The source files of these functions are linked only where an accessor names them.
KERNEL_EMBED_API const char* load_once(const Source&, std::uint32_t entry, Error*);
KERNEL_EMBED_API void release_if_unloading(const Source&);
KERNEL_EMBED_API Shard sidecar_shard(const Source&, std::uint32_t number, Error*);
KERNEL_EMBED_API const char* zstd_decompress(Inflation&);
KERNEL_EMBED_API const void* c_handle(const Map&);

}  // namespace internal
KERNEL_EMBED_END

#endif  // KERNEL_EMBED_INTERNAL_ACCESSOR_H_
