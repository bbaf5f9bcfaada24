// The bytes of a pack's index. Not for direct use.
// tools/kernel_embed/pack/layout.py writes this layout, and docs/pack.md describes it.
#ifndef KERNEL_EMBED_INTERNAL_INDEX_H_
#define KERNEL_EMBED_INTERNAL_INDEX_H_

#include <cstring>
#include <string_view>

#include "kernel_embed/internal/source.h"

namespace kernel_embed::internal {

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

}  // namespace kernel_embed::internal

#endif  // KERNEL_EMBED_INTERNAL_INDEX_H_
