// The bytes of AITER's map, with a way round a fault of HIP 6.0 to 6.3. Not for direct use.
//
// Given a pointer into a mapped file, those versions open the file again, by its path in
// /proc/self/maps cut at the first space, and refuse the kernel if that fails. A copy loads.
#ifndef KERNEL_EMBED_INTERNAL_HIP_BYTES_H_
#define KERNEL_EMBED_INTERNAL_HIP_BYTES_H_

#include <cstdio>
#include <cstdlib>
#include <new>

#include "kernel_embed/kernel_embed.h"

#if defined(__linux__) && defined(__GNUC__)
#include <fcntl.h>
#include <unistd.h>

KERNEL_EMBED_BEGIN_INTERNAL

// Null unless HIP is linked in. Under a name of ours, since HIP's header may declare it too.
static int linked_hip_version(int*) __attribute__((weakref("hipRuntimeGetVersion"), unused));

template <typename Entries>
class KERNEL_EMBED_LOCAL HipBytes {
 public:
  // An entry is judged on first use, and keeps its address from then on.
  static std::string_view at(std::size_t position) noexcept {
    const std::string_view bytes = Entries::map()[position].bytes();
    Slot* const table = &linked_hip_version && bytes.data() ? slots() : nullptr;
    if (!table) return bytes;
    const char* settled = table[position].load(std::memory_order_acquire);
    if (!settled) {
      char* const copy = would_be_refused(bytes.data()) ? aligned_copy(bytes) : nullptr;
      const char* const mine = copy ? copy : bytes.data();
      if (table[position].compare_exchange_strong(settled, mine)) return {mine, bytes.size()};
      std::free(copy);
    }
    return {settled, bytes.size()};
  }

 private:
  using Slot = std::atomic<const char*>;

  // Those seen so far form a list, so that a walk over a map reads /proc once for each file.
  struct MappedFile {
    unsigned long long start, end;
    char cut_path[4096];
    const MappedFile* next;
  };

  static Slot* slots() noexcept {
    static std::atomic<Slot*> shared;
    Slot* table = shared.load(std::memory_order_acquire);
    if (table) return table;
    Slot* const mine = new (std::nothrow) Slot[Entries::map().size()]();
    if (shared.compare_exchange_strong(table, mine)) return mine;
    delete[] mine;
    return table;
  }

  // The version comes last, since asking for it starts HIP.
  static bool would_be_refused(const char* image) noexcept {
    const MappedFile* const file = file_behind(reinterpret_cast<std::uintptr_t>(image));
    if (!file) return false;
    const int descriptor = ::open(file->cut_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char first = 0;
    const bool readable = descriptor >= 0 && ::read(descriptor, &first, 1) == 1;
    if (descriptor >= 0) ::close(descriptor);
    int version = 0;
    return !readable && linked_hip_version(&version) == 0 && version >= 60000000 &&
           version < 60400000;
  }

  static const MappedFile* file_behind(std::uintptr_t address) noexcept {
    static std::atomic<const MappedFile*> seen;
    const auto holds = [address](const MappedFile& file) {
      return file.start <= address && address < file.end;
    };
    for (const MappedFile* file = seen.load(); file; file = file->next) {
      if (holds(*file)) return file;
    }
    std::FILE* const maps = std::fopen("/proc/self/maps", "re");
    if (!maps) return nullptr;
    MappedFile file = {};
    unsigned long long inode = 0;
    while (std::fscanf(maps, "%llx-%llx %*s %*s %*s %llu", &file.start, &file.end, &inode) == 3 &&
           !holds(file) && std::fscanf(maps, "%*[^\n]") != EOF) {
    }
    const bool found = holds(file) && inode && std::fscanf(maps, "%4095s", file.cut_path) == 1;
    std::fclose(maps);
    MappedFile* const kept = found ? new (std::nothrow) MappedFile(file) : nullptr;
    while (kept && !seen.compare_exchange_weak(kept->next, kept)) {
    }
    return kept;
  }

  // With a NUL after it, as the original has. Never freed, since AITER keeps the pointer.
  static char* aligned_copy(std::string_view bytes) noexcept {
    void* copy = nullptr;
    if (::posix_memalign(&copy, 4096, bytes.size() + 1) != 0) return nullptr;
    return static_cast<char*>(std::memcpy(copy, bytes.data(), bytes.size() + 1));
  }
};

KERNEL_EMBED_END_INTERNAL
#else
KERNEL_EMBED_BEGIN_INTERNAL

template <typename Entries>
struct HipBytes {
  static std::string_view at(std::size_t position) noexcept {
    return Entries::map()[position].bytes();
  }
};

KERNEL_EMBED_END_INTERNAL
#endif

#endif  // KERNEL_EMBED_INTERNAL_HIP_BYTES_H_
