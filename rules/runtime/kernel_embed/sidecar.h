// For maps with storage = "sidecar". docs/storage.md says where their files are looked for.
#ifndef KERNEL_EMBED_SIDECAR_H_
#define KERNEL_EMBED_SIDECAR_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "kernel_embed/kernel_embed.h"

KERNEL_EMBED_BEGIN

// Names the only folders to look in, in order, for this map and its deps. Side-cars that are open
// stay in use. No path, or only empty ones, brings back the default search. False if memory is
// short.
KERNEL_EMBED_API bool set_sidecar_directories(const Map& map, const std::string_view* directories,
                                              std::size_t count) noexcept;

inline bool set_sidecar_directories(const Map& map,
                                    std::initializer_list<std::string_view> directories) noexcept {
  return set_sidecar_directories(map, directories.begin(), directories.size());
}

inline bool set_sidecar_directory(const Map& map, std::string_view directory) noexcept {
  return set_sidecar_directories(map, &directory, 1);
}

// Where a data entry lies. Both numbers are multiples of 4096, as O_DIRECT and hipFile need, and
// the bytes from size() to padded_size are zero.
struct FileRange {
  const char* path;
  std::uint64_t offset;
  std::uint64_t padded_size;
};

// Nothing unless the blob is data in a side-car that can be opened. Checks that the file belongs to
// this build, but reads none of the blob, and so does not check its bytes.
KERNEL_EMBED_API std::optional<FileRange> file_range(const Blob& blob) noexcept;

KERNEL_EMBED_END

#endif  // KERNEL_EMBED_SIDECAR_H_
