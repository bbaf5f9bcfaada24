// The bytes of AITER's map, with a way round a fault of HIP 6.0 to 6.3. Not for direct use.
//
// Given a pointer into a mapped file, those versions open the file again, by its path in
// /proc/self/maps cut at the first space, and refuse the kernel if that fails. A copy loads.
//
// Each of AITER's files compiles this. GCC's atomic built-ins, in place of <atomic>, save a
// twentieth of that time in the benchmark.
#ifndef KERNEL_EMBED_INTERNAL_HIP_BYTES_H_
#define KERNEL_EMBED_INTERNAL_HIP_BYTES_H_

#include <cstdio>
#include <cstdlib>
#include <new>

#include "kernel_embed/internal/storage.h"

#if defined(__linux__) && defined(__GNUC__)
#include <fcntl.h>
#include <unistd.h>

KERNEL_EMBED_BEGIN_INTERNAL

// Null unless HIP is linked in. Under a name of ours, since HIP's header may declare it too.
static int linked_hip_version(int*) __attribute__((weakref("hipRuntimeGetVersion"), unused));

template <typename Entries>
class KERNEL_EMBED_LOCAL HipBytes {
 public:
  // What to give HIP for the entry at `position`, whose own bytes are `data`.
  static const char* at(std::size_t position, const char* data, std::size_t size) noexcept {
    return &linked_hip_version ? settle(position, data, size) : data;
  }

 private:
  using Slot = const char*;

  template <typename T>
  static T load(T& shared) noexcept {
    return __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
  }

  // Sets `shared` if it holds `expected`. Otherwise `expected` gets what it does hold.
  template <typename T>
  static bool replace(T& shared, T& expected, T value) noexcept {
    return __atomic_compare_exchange_n(&shared, &expected, value, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
  }

  // An entry is judged on first use, and keeps its address from then on.
  KERNEL_EMBED_COLD static const char* settle(std::size_t position, const char* data,
                                              std::size_t size) noexcept {
    Slot* const table = slots();
    if (!table) return data;
    const char* settled = load(table[position]);
    if (settled) return settled;
    char* const copy = would_be_refused(data) ? aligned_copy(data, size) : nullptr;
    const char* const mine = copy ? copy : data;
    if (replace(table[position], settled, mine)) return mine;
    std::free(copy);
    return settled;
  }

  // Those seen so far form a list, so that a walk over a map reads /proc once for each file.
  struct MappedFile {
    unsigned long long start, end;
    char cut_path[4096];
    const MappedFile* next;
  };

  static Slot* slots() noexcept {
    static Slot* shared;
    Slot* table = load(shared);
    if (table) return table;
    Slot* const mine = new (std::nothrow) Slot[Entries::source().index().head.size]();
    if (replace(shared, table, mine)) return mine;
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
    static const MappedFile* seen;
    const auto holds = [address](const MappedFile& file) {
      return file.start <= address && address < file.end;
    };
    for (const MappedFile* file = load(seen); file; file = file->next) {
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
    while (kept && !replace<const MappedFile*>(seen, kept->next, kept)) {
    }
    return kept;
  }

  // With a NUL after it, as the original has. Never freed, since AITER keeps the pointer.
  static char* aligned_copy(const char* data, std::size_t size) noexcept {
    void* copy = nullptr;
    if (::posix_memalign(&copy, kPage, size + 1) != 0) return nullptr;
    return static_cast<char*>(std::memcpy(copy, data, size + 1));
  }
};

KERNEL_EMBED_END_INTERNAL
#else
KERNEL_EMBED_BEGIN_INTERNAL

template <typename Entries>
struct HipBytes {
  static const char* at(std::size_t, const char* data, std::size_t) noexcept { return data; }
};

KERNEL_EMBED_END_INTERNAL
#endif

#endif  // KERNEL_EMBED_INTERNAL_HIP_BYTES_H_
