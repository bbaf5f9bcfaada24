// Opens a pack that was not linked in: a side-car, or the .pack that kernel-embed writes.
#ifndef KERNEL_EMBED_PACK_H_
#define KERNEL_EMBED_PACK_H_

#include <cstddef>

#include "kernel_embed/kernel_embed.h"

namespace kernel_embed {

class Pack {
 public:
  // Trusts none of the bytes. They must be 8-aligned and outlive the Pack, which in turn must
  // outlive whatever its map gives. A blob that lies misaligned is copied on first use.
  KERNEL_EMBED_API Pack(const void* data, std::size_t size) noexcept;
  KERNEL_EMBED_API ~Pack();

  // Why the pack was refused, or null.
  const char* error() const noexcept { return error_; }
  // Empty if the pack was refused.
  const Map& map() const noexcept { return map_; }

 private:
  const char* error_ = nullptr;
  Map map_;
};

}  // namespace kernel_embed

#endif  // KERNEL_EMBED_PACK_H_
