// The read-only part of std::unordered_map<std::string, std::string_view>, as AITER uses it, with
// nothing built at start-up. `kernel-embed aiter` copies this file, so it includes none of ours.
#ifndef KERNEL_EMBED_AITER_H_
#define KERNEL_EMBED_AITER_H_

// AITER's own header relies on this one for <cstdint>, <string>, <string_view> and <unordered_map>.
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

// ---- Start of the way round a fault of HIP 6.0 to 6.3. The rest uses only bytes_for_hip. ----
//
// Given a pointer into a mapped file, those versions open the file again, by its path in
// /proc/self/maps cut at the first space, and refuse the kernel if that fails. A copy loads.
#if defined(__linux__) && defined(__GNUC__)

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace kernel_embed::internal {

// Null unless HIP is linked in. Under a name of ours, since HIP's header may declare it too.
static int linked_hip_version(int*) __attribute__((weakref("hipRuntimeGetVersion"), unused));

template <typename Entries>
class __attribute__((visibility("hidden"))) HipSafeBytes {
 public:
  // An entry is judged on first use, and keeps its address from then on.
  static std::string_view at(std::size_t position) noexcept {
    const std::string_view bytes = Entries::bytes(position);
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
    Slot* const mine = new (std::nothrow) Slot[Entries::size()]();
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

template <typename Entries>
std::string_view bytes_for_hip(std::size_t position) noexcept {
  return HipSafeBytes<Entries>::at(position);
}

}  // namespace kernel_embed::internal

#else

namespace kernel_embed::internal {

template <typename Entries>
std::string_view bytes_for_hip(std::size_t position) noexcept {
  return Entries::bytes(position);
}

}  // namespace kernel_embed::internal

#endif
// ---- End of the way round HIP's fault. ----

namespace kernel_embed {

// A string_view that also does what callers ask of the std::string that it stands in for.
struct AiterKey : std::string_view {
  const char* c_str() const noexcept { return data(); }
  operator std::string() const { return {data(), size()}; }
};

// `Entries` has static size(), position(key), key(position) and bytes(position).
template <typename Entries>
class AiterMap {
 public:
  using key_type = AiterKey;
  using mapped_type = std::string_view;
  using value_type = std::pair<AiterKey, std::string_view>;
  using size_type = std::size_t;

  // The pair lives in the iterator. The bytes that it points to stay valid.
  class const_iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = AiterMap::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    explicit const_iterator(size_type position = 0) noexcept : position_(position) {}

    reference operator*() const noexcept {
      pair_ = {AiterKey{Entries::key(position_)}, internal::bytes_for_hip<Entries>(position_)};
      return pair_;
    }
    pointer operator->() const noexcept { return &**this; }
    const_iterator& operator++() noexcept {
      ++position_;
      return *this;
    }
    const_iterator operator++(int) noexcept { return const_iterator(position_++); }
    bool operator==(const const_iterator& other) const noexcept {
      return position_ == other.position_;
    }
    bool operator!=(const const_iterator& other) const noexcept { return !(*this == other); }

   private:
    size_type position_;
    mutable value_type pair_;
  };
  using iterator = const_iterator;

  size_type size() const noexcept { return Entries::size(); }
  bool empty() const noexcept { return size() == 0; }
  iterator begin() const noexcept { return iterator(0); }
  iterator end() const noexcept { return iterator(size()); }
  iterator cbegin() const noexcept { return begin(); }
  iterator cend() const noexcept { return end(); }
  iterator find(std::string_view key) const noexcept { return iterator(Entries::position(key)); }
  bool contains(std::string_view key) const noexcept { return find(key) != end(); }
  size_type count(std::string_view key) const noexcept { return contains(key); }

  // For a missing key, throws std::out_of_range, or with exceptions off gives null data.
  std::string_view at(std::string_view key) const {
    const iterator found = find(key);
    if (found != end()) return found->second;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw std::out_of_range("no embedded kernel has the key " + std::string(key));
#else
    return {};
#endif
  }
};

}  // namespace kernel_embed

#endif  // KERNEL_EMBED_AITER_H_
