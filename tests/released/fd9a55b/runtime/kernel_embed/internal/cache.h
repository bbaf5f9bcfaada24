// What a map keeps of the bytes that it has loaded. Not for direct use.
//
// Nothing here takes a lock, so a forked child can always load. Threads that race do the same work,
// and the first to finish publishes its result.
#ifndef KERNEL_EMBED_INTERNAL_CACHE_H_
#define KERNEL_EMBED_INTERNAL_CACHE_H_

#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <new>

#include "kernel_embed/kernel_embed.h"

#if defined(__ELF__) && defined(__GLIBC__)
#include <dlfcn.h>
#include <unwind.h>
// Before glibc 2.34 it is in libdl. A program that lacks that cannot unload us.
#pragma weak dladdr
#endif

KERNEL_EMBED_BEGIN_INTERNAL
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(hidden)
#endif

// Joins the pieces into *error, unless that is null.
inline std::nullptr_t fail(Error* error, std::initializer_list<std::string_view> pieces) {
  if (error) {
    error->text.clear();
    for (std::string_view piece : pieces) error->text.append(piece.data(), piece.size());
  }
  return nullptr;
}

struct Free {
  void operator()(void* memory) const noexcept { std::free(memory); }
};
using Memory = std::unique_ptr<char[], Free>;

inline Memory allocate(u64 size) noexcept {
  const bool fits = size < SIZE_MAX;
  return Memory(fits ? static_cast<char*>(std::malloc(static_cast<std::size_t>(size) + 1))
                     : nullptr);
}

// Sets an empty slot, and returns false if another thread was first.
template <typename T>
bool publish(std::atomic<T*>& slot, T* value) noexcept {
  T* empty = nullptr;
  return slot.compare_exchange_strong(empty, value);
}

struct BlobSlot {
  std::atomic<const char*> bytes{nullptr};
  std::atomic<u32> uses_as_base{0};
  Memory memory;
};

struct OpenSidecar {
  const char* bytes;
  u64 size;
  Memory path;
  void (*unmap)(const char* bytes, u64 size);

  ~OpenSidecar() { unmap(bytes, size); }
};

// Where the program says the side-cars are: paths that each end in a NUL, and then an empty one.
// A list that was replaced stays, since another thread may be reading it.
struct Folders {
  Memory paths;
  Folders* replaced;
};

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif

struct KERNEL_EMBED_LOCAL Cache {
  std::unique_ptr<BlobSlot[]> blobs;
  std::unique_ptr<std::atomic<OpenSidecar*>[]> sidecars;
  std::atomic<Folders*> folders{nullptr};
};

// Made on first use. Null if memory is short.
KERNEL_EMBED_LOCAL inline Cache* cache_of(const Source& source, Error* error) {
  if (Cache* cache = source.state->cache.load(std::memory_order_acquire)) return cache;
  const Index& index = source.index();
  std::unique_ptr<Cache> made(new (std::nothrow) Cache);
  if (made) {
    made->blobs.reset(new (std::nothrow) BlobSlot[index.count<EntryRow>()]);
    made->sidecars.reset(new (std::nothrow) std::atomic<OpenSidecar*>[index.count<ShardRow>()]());
  }
  if (!made || !made->blobs || !made->sidecars) return fail(error, {"out of memory"});
  return publish(source.state->cache, made.get()) ? made.release() : source.state->cache.load();
}

KERNEL_EMBED_LOCAL inline void release(const Source& source) noexcept {
  const std::unique_ptr<Cache> cache(source.state->cache.exchange(nullptr));
  if (!cache) return;
  for (u32 i = 0; i < source.index().count<ShardRow>(); ++i) delete cache->sidecars[i].load();
  for (Folders* list = cache->folders; list;) list = std::unique_ptr<Folders>(list)->replaced;
}

// Destructors also run at exit, when other threads and libraries may still use the bytes. Only the
// stack tells the two apart for certain, and in doubt the bytes stay.
KERNEL_EMBED_LOCAL inline bool is_unloading() noexcept {
  bool found = false;
#if defined(__ELF__) && defined(__GLIBC__)
  const auto visit = [](_Unwind_Context* frame, void* result) {
    Dl_info place;
    const bool is_dlclose = dladdr(reinterpret_cast<void*>(_Unwind_GetIP(frame)), &place) &&
                            place.dli_sname && std::string_view(place.dli_sname) == "dlclose";
    *static_cast<bool*>(result) |= is_dlclose;
    return _URC_NO_REASON;
  };
  // In a static program dladdr finds nothing, and unwinding this late would abort.
  Dl_info own;
  if (auto* volatile linked = &dladdr; linked && dladdr(reinterpret_cast<void*>(&release), &own))
    _Unwind_Backtrace(visit, &found);
#endif
  return found;
}

KERNEL_EMBED_LOCAL inline bool has_sidecars(const Source& source) noexcept {
  const Index& index = source.index();
  return index.count<ShardRow>() && !index[index.rows<ShardRow>()->file].empty();
}

// For a map and its deps. Empty paths are passed over, and with no other the default search is
// back.
template <typename Path>
KERNEL_EMBED_LOCAL bool set_folders(const Map& map, const Path* paths, std::size_t count) noexcept {
  u64 size = 0;
  for (std::size_t i = 0; i < count; ++i) size += std::string_view(paths[i]).size() + 1;
  const Source& root = Access::source(map);
  for (u32 member = 0; member <= root.index().count<MemberRow>(); ++member) {
    const Source& source = member ? Access::source(*root.member(root, member - 1)) : root;
    if (!has_sidecars(source)) continue;
    Cache* cache = cache_of(source, nullptr);
    std::unique_ptr<Folders> list(new (std::nothrow) Folders{allocate(size), nullptr});
    if (!cache || !list || !list->paths) return false;
    char* end = list->paths.get();
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view path(paths[i]);
      end += path.copy(end, path.size());
      if (!path.empty()) *end++ = 0;
    }
    *end = 0;
    Folders* const kept = list.release();
    kept->replaced = cache->folders.exchange(kept);
  }
  return true;
}

KERNEL_EMBED_END_INTERNAL

#endif  // KERNEL_EMBED_INTERNAL_CACHE_H_
