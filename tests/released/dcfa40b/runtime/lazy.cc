#include "lazy.h"

#include <cstdlib>
#include <new>

namespace kernel_embed::internal {
namespace {

struct CrcTables {
  constexpr CrcTables() : rows() {
    for (u32 byte = 0; byte < 256; ++byte) {
      u32 crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
      rows[0][byte] = crc;
    }
    for (int row = 1; row < 8; ++row) {
      for (u32 byte = 0; byte < 256; ++byte) {
        rows[row][byte] = (rows[row - 1][byte] >> 8) ^ rows[0][rows[row - 1][byte] & 0xFF];
      }
    }
  }
  u32 rows[8][256];
};

const char* fetch(const Source& source, u32 ordinal, Slot& slot, Error* error) {
  const Index& index = source.index();
  const ExtentRow& extent = index.rows(index.extents)[ordinal];
  const void* shard = source.shard(source, extent.shard, error);
  if (!shard) return nullptr;
  const char* stored = static_cast<const char*>(shard) + extent.offset;
  const auto stored_size = static_cast<std::size_t>(extent.stored_size);
  const auto size = static_cast<std::size_t>(extent.size);
  const std::string_view key =
      ordinal < index.entries.count ? Access::make<Blob>(source, ordinal).key() : "a dictionary";

  // Linked bytes are as trustworthy as the program. Bytes from elsewhere are not.
  const auto* path = static_cast<const char*>(source.cache->shards[extent.shard].allocation);
  if (path && (crc32(stored, stored_size) != extent.stored_crc || stored[stored_size] != 0)) {
    return fail(error, {path, ": is corrupt: ", key, " fails its checksum"});
  }
  const std::uintptr_t mask = extent.alignment - 1;
  if (extent.codec == kRaw && (reinterpret_cast<std::uintptr_t>(stored) & mask) == 0) return stored;

  Bytes dictionary = {};
  if (extent.dictionary != kNoDictionary) {
    const char* bytes = load_once(source, extent.dictionary, error);
    if (!bytes) return nullptr;
    dictionary = {bytes,
                  static_cast<std::size_t>(index.rows(index.extents)[extent.dictionary].size)};
  }
  char* memory = static_cast<char*>(std::malloc(size + extent.alignment));
  if (!memory) return fail(error, {key, ": out of memory"});
  char* out = memory + ((0 - reinterpret_cast<std::uintptr_t>(memory)) & mask);
  const char* reason = nullptr;
  if (extent.codec == kRaw) {
    std::memcpy(out, stored, size);
  } else if (source.decompress) {
    reason = source.decompress({stored, stored_size}, dictionary, out, size);
  } else {
    reason = "zstd is not linked in";
  }
  if (reason) {
    std::free(memory);
    return fail(error, {key, ": cannot be decompressed: ", reason});
  }
  out[size] = 0;
  slot.allocation = memory;
  return out;
}

}  // namespace

const char* load_once(const Source& source, u32 extent, Error* error) {
  Cache* cache = cache_of(source, error);
  if (!cache) return nullptr;
  // Locks nest only as entry, dictionary, shard, so they cannot form a cycle.
  Slot& slot = cache->extents[extent];
  const std::lock_guard<std::mutex> lock(slot.mutex);
  if (!slot.bytes) slot.bytes = fetch(source, extent, slot, error);
  return slot.bytes;
}

Cache* cache_of(const Source& source, Error* error) {
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  if (!source.cache) {
    const std::size_t extents = source.index().extents.count;
    Slot* slots = new (std::nothrow) Slot[extents + source.index().shards.count];
    source.cache = slots ? new (std::nothrow) Cache{slots, slots + extents, {}} : nullptr;
    if (!source.cache) {
      delete[] slots;
      return fail(error, {"out of memory"});
    }
  }
  return source.cache;
}

void free_cache(const Source& source) {
  if (!source.cache) return;
  const std::size_t count = std::size_t{source.index().extents.count} + source.index().shards.count;
  for (std::size_t i = 0; i < count; ++i) std::free(source.cache->extents[i].allocation);
  delete[] source.cache->extents;
  delete source.cache;
  source.cache = nullptr;
}

u32 crc32(const void* data, std::size_t size) {
  static constexpr CrcTables kTables;
  const auto& t = kTables.rows;
  const auto* bytes = static_cast<const unsigned char*>(data);
  u32 crc = 0xFFFFFFFF;
  for (; size >= 8; bytes += 8, size -= 8) {
    u64 word;
    std::memcpy(&word, bytes, sizeof word);
    word ^= crc;
    crc = t[7][word & 0xFF] ^ t[6][word >> 8 & 0xFF] ^ t[5][word >> 16 & 0xFF] ^
          t[4][word >> 24 & 0xFF] ^ t[3][word >> 32 & 0xFF] ^ t[2][word >> 40 & 0xFF] ^
          t[1][word >> 48 & 0xFF] ^ t[0][word >> 56];
  }
  for (; size; ++bytes, --size) crc = (crc >> 8) ^ t[0][(crc ^ *bytes) & 0xFF];
  return ~crc;
}

const char* check_part(const char* bytes, u64 size, u32 kind) {
  PartHeader header;
  if (size < sizeof header) return "is truncated";
  std::memcpy(&header, bytes, sizeof header);
  // Half the magic: with all of it in our code, tools would take that spot for a pack.
  if (std::memcmp(header.magic, "\x89KEPACK\n", 8) != 0) return "is no kernel pack";
  if (header.version > kFormatVersion)
    return "is of a newer format version than this program reads";
  if (header.header_crc != crc32(bytes, offsetof(PartHeader, header_crc)) || header.kind != kind ||
      header.size < sizeof header || header.size % sizeof header != 0) {
    return "is corrupt: a header fails its checksum";
  }
  return header.size > size ? "is truncated" : nullptr;
}

std::nullptr_t fail(Error* error, std::initializer_list<std::string_view> pieces) {
  if (error) {
    error->text.clear();
    for (std::string_view piece : pieces) error->text.append(piece.data(), piece.size());
  }
  return nullptr;
}

}  // namespace kernel_embed::internal
