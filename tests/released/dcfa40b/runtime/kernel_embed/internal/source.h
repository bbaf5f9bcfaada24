// What a map is made of. Not for direct use.
// A map's generated source file includes only this, and so compiles in a tenth of the time.
#ifndef KERNEL_EMBED_INTERNAL_SOURCE_H_
#define KERNEL_EMBED_INTERNAL_SOURCE_H_

#if (defined(_MSVC_LANG) ? _MSVC_LANG : __cplusplus) < 201703L
#error "kernel_embed needs C++17. In Bazel, add --cxxopt=-std=c++17."
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "kernel_embed reads packs in place, which needs a little-endian host."
#endif

#include <stddef.h>
#include <stdint.h>

// A shared library exports the accessor and the runtime's functions, and with
// KERNEL_EMBED_HIDDEN defined for the whole build, not even those.
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define KERNEL_EMBED_LOCAL __attribute__((visibility("hidden")))
#ifdef KERNEL_EMBED_HIDDEN
#define KERNEL_EMBED_API KERNEL_EMBED_LOCAL
#else
#define KERNEL_EMBED_API __attribute__((visibility("default")))
#endif
#else
#define KERNEL_EMBED_LOCAL
#define KERNEL_EMBED_API
#endif

namespace kernel_embed {

class Map;

namespace internal {

using u32 = uint32_t;
using u64 = uint64_t;

struct Cache;
struct Error;
struct Index;

struct Bytes {
  const char* data;
  size_t size;
};

// All of it is known at link time, so no constructor runs. A Map is a Source and nothing more.
// A function that takes `error` returns null on failure, and says why unless `error` is null.
struct Source {
  const void* index_bytes;
  const void* (*shard)(const Source&, u32 ordinal, Error* error);
  const Map* (*member)(u32 ordinal);
  // Null where blobs are used in place.
  const char* (*load)(const Source&, u32 extent, Error* error);
  // Returns null, or the reason that it failed.
  const char* (*decompress)(Bytes frame, Bytes dictionary, char* out, size_t size);
  mutable Cache* cache;

  const Index& index() const noexcept { return *static_cast<const Index*>(index_bytes); }
};

// What generated code puts in a Source. Each is in a file of its own, linked only where named.
KERNEL_EMBED_API const char* load_once(const Source&, u32 extent, Error* error);
KERNEL_EMBED_API const void* sidecar_shard(const Source&, u32 ordinal, Error* error);
KERNEL_EMBED_API const char* zstd_decompress(Bytes frame, Bytes dictionary, char* out, size_t size);

}  // namespace internal
}  // namespace kernel_embed

#endif  // KERNEL_EMBED_INTERNAL_SOURCE_H_
