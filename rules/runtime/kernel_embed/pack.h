// Opens a pack that was not linked in: a side-car, or the .pack that kernel-embed writes.
#ifndef KERNEL_EMBED_PACK_H_
#define KERNEL_EMBED_PACK_H_

#include <cstddef>
#include <initializer_list>

#include "kernel_embed/internal/state.h"
#include "kernel_embed/kernel_embed.h"

KERNEL_EMBED_BEGIN

class Pack;

namespace internal {

struct OpenPack : State {
  const char* shard = nullptr;
  // From malloc: the members' maps, and the index if it had to be converted.
  const Map** members = nullptr;
  void* converted = nullptr;
};

}  // namespace internal

class Pack {
 public:
  // Trusts none of the bytes. They must be 8-aligned and outlive the Pack, which in turn must
  // outlive whatever its map gives. A blob that lies misaligned is copied on first use.
  // A map with deps needs their packs, and those of their deps, which must outlive it too.
  Pack(const void* data, std::size_t size, std::initializer_list<const Pack*> deps = {}) noexcept
      : Pack(data, size, deps.begin(), deps.size()) {}
  KERNEL_EMBED_API Pack(const void* data, std::size_t size, const Pack* const* deps,
                        std::size_t count) noexcept;
  KERNEL_EMBED_API ~Pack();

  // Why the pack was refused, or null.
  const char* error() const noexcept { return error_; }
  // Empty if the pack was refused.
  const Map& map() const noexcept { return map_; }

 private:
  const char* error_ = nullptr;
  internal::OpenPack state_;
  Map map_;
};

KERNEL_EMBED_END

#endif  // KERNEL_EMBED_PACK_H_
