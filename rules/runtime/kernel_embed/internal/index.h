// The bytes of a pack's index, and how a map reaches them. Not for direct use.
// tools/kernel_embed/pack/layout.py writes this layout, and docs/pack.md describes it.
#ifndef KERNEL_EMBED_INTERNAL_INDEX_H_
#define KERNEL_EMBED_INTERNAL_INDEX_H_

#if (defined(_MSVC_LANG) ? _MSVC_LANG : __cplusplus) < 201703L
#error "kernel_embed needs C++17. In Bazel, add --cxxopt=-std=c++17."
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "kernel_embed reads packs in place, which needs a little-endian host."
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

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

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// The offset of a length, that many bytes and a NUL, in the string table.
using StringRef = u32;

struct Run {
  u32 first, count;
};

template <typename Row>
struct Table {
  u32 offset, count;
};

struct PartHeader {
  char magic[16];
  u32 version, kind;
  u64 size, id;
  u32 body_crc, reserved[4], header_crc;
};

struct ShardRow {
  u64 id, size;
  StringRef file;
  u32 reserved;
};

// Entry N has extent N. The dictionaries' extents follow.
struct ExtentRow {
  u64 offset, size, stored_size;
  u32 shard, crc, stored_crc, codec, dictionary, alignment;
};

struct EntryRow {
  StringRef key, format, origin;
  Run archs, kernels;
};

struct KernelRow {
  StringRef name, target;
  u32 entry;
  Run args, aliases, launch_tags;
  u32 workgroup_size[3];
  u32 args_size, max_workgroup_size, shared_bytes, dynamic_shared_bytes, private_bytes;
  u32 wavefront_size, scalar_registers, vector_registers;
};

struct ArgRow {
  StringRef name, kind, type;
  u32 offset, size, set, binding;
};

// In these, member 0 is the map itself, and member N is row N - 1 of `members`.
struct OrderRow {
  u32 member, entry;
};

struct NameRow {
  StringRef name;
  u32 member, kernel;
};

// `position` counts from 1, and 0 marks an empty slot.
struct SlotRow {
  StringRef key;
  u32 position;
};

struct Index {
  PartHeader header;
  StringRef label, accessor;
  Table<char> strings;
  Table<StringRef> lists;
  Table<ShardRow> shards;
  Table<ExtentRow> extents;
  Table<EntryRow> entries;
  Table<KernelRow> kernels;
  Table<ArgRow> args;
  Table<u64> members;
  Table<OrderRow> order;
  Table<SlotRow> slots;
  Table<NameRow> names;

  template <typename Row>
  const Row* rows(const Table<Row>& table) const noexcept {
    const void* start = reinterpret_cast<const char*>(this) + table.offset;
    return static_cast<const Row*>(start);
  }

  std::string_view string(StringRef ref) const noexcept {
    const char* start = rows(strings) + ref;
    u32 size;
    std::memcpy(&size, start, sizeof size);
    return {start + sizeof size, size};
  }
};

struct Cache;

// What a map is made of. All of it is known at link time, so no constructor runs.
// A function that takes `error` returns null on failure, and says why unless `error` is null.
struct Source {
  const void* index_bytes;
  const void* (*shard)(const Source&, u32 ordinal, std::string* error);
  const Map* (*member)(u32 ordinal);
  // Null where blobs are used in place.
  const char* (*load)(const Source&, u32 extent, std::string* error);
  // Returns null, or the reason that it failed.
  const char* (*decompress)(std::string_view frame, std::string_view dictionary, char* out,
                            std::size_t size);
  mutable Cache* cache;

  const Index& index() const noexcept { return *static_cast<const Index*>(index_bytes); }
};

// What generated code puts in a Source. Each is in a file of its own, linked only where named.
KERNEL_EMBED_API const char* load_once(const Source&, u32 extent, std::string* error);
KERNEL_EMBED_API const void* sidecar_shard(const Source&, u32 ordinal, std::string* error);
KERNEL_EMBED_API const char* zstd_decompress(std::string_view frame, std::string_view dictionary,
                                             char* out, std::size_t size);

}  // namespace internal
}  // namespace kernel_embed

#endif  // KERNEL_EMBED_INTERNAL_INDEX_H_
