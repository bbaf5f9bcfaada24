// Checks the header of a part of a pack, which is an index or a shard. Not for direct use.
#ifndef KERNEL_EMBED_INTERNAL_PART_H_
#define KERNEL_EMBED_INTERNAL_PART_H_

#include <cstddef>

#include "kernel_embed/internal/crc32.h"

KERNEL_EMBED_BEGIN_INTERNAL

// Null if `bytes` start with a whole part of this kind, or else what is wrong.
KERNEL_EMBED_LOCAL inline const char* check_part(const char* bytes, u64 size,
                                                 PartKind kind) noexcept {
  PartRow header;
  if (size < sizeof header) return "is truncated";
  std::memcpy(&header, bytes, sizeof header);
  // Half the magic: with all of it in our code, tools would take that spot for a pack.
  if (std::memcmp(bytes, "\x89KEPACK\n", 8) != 0) return "is no kernel pack";
  if (header.version > kNewestVersion)
    return "is of a newer format version than this program reads";
  if (header.header_crc != checksum(bytes, offsetof(PartRow, header_crc)) || !header.version ||
      header.kind != kind || header.size < sizeof header || header.size % sizeof header != 0) {
    return "is corrupt: a header fails its checksum";
  }
  return header.size > size ? "is truncated" : nullptr;
}

KERNEL_EMBED_END_INTERNAL

#endif  // KERNEL_EMBED_INTERNAL_PART_H_
