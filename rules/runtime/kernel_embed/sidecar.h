// For maps with storage = "sidecar". docs/storage.md says where their files are looked for.
#ifndef KERNEL_EMBED_SIDECAR_H_
#define KERNEL_EMBED_SIDECAR_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernel_embed/kernel_embed.h"

namespace kernel_embed {

// Names the only folder to look in, for this map and its deps. Side-cars that are open stay in use.
// An empty path brings back the default search. False if memory is short.
KERNEL_EMBED_API bool set_sidecar_directory(const Map& map, std::string_view directory) noexcept;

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

}  // namespace kernel_embed

#endif  // KERNEL_EMBED_SIDECAR_H_
