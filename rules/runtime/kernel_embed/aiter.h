// The read-only part of std::unordered_map<std::string, std::string_view>, as AITER uses it, with
// nothing built at start-up.
#ifndef KERNEL_EMBED_AITER_H_
#define KERNEL_EMBED_AITER_H_

// AITER's own header relies on this one for <cstdint>, <string>, <string_view> and <unordered_map>.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "kernel_embed/internal/hip_bytes.h"
#include "kernel_embed/internal/lookup.h"

KERNEL_EMBED_BEGIN

// A string_view that also does what callers ask of the std::string that it stands in for.
struct AiterKey : std::string_view {
  const char* c_str() const noexcept { return data(); }
  operator std::string() const { return {data(), size()}; }
};

// `Entries` has a static source(). This class uses that and not a Map, since each of AITER's files
// compiles it, and the header of `kernel-embed aiter` then needs no more of the runtime.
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
      const auto [source, row] = internal::entry_at(Entries::source(), position_);
      const internal::Index& index = source->index();
      std::string_view bytes;
      if (const char* data = internal::bytes_of(*source, row, nullptr)) {
        const auto size = static_cast<size_type>(index.size_of(index.entry(row)));
        bytes = {internal::HipBytes<Entries>::at(position_, data, size), size};
      } else {
        report(*source, row);
      }
      pair_ = {AiterKey{index[index.entry(row).key]}, bytes};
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

  size_type size() const noexcept { return Entries::source().index().head.size; }
  bool empty() const noexcept { return size() == 0; }
  iterator begin() const noexcept { return iterator(0); }
  iterator end() const noexcept { return iterator(size()); }
  iterator cbegin() const noexcept { return begin(); }
  iterator cend() const noexcept { return end(); }
  iterator find(std::string_view key) const noexcept {
    const size_type after = internal::position_after(Entries::source(), key);
    return after ? iterator(after - 1) : end();
  }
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

 private:
  // AITER can only say that the pointer is null, and then aborts.
  KERNEL_EMBED_COLD static void report(const internal::Source& source, std::uint32_t row) noexcept {
    internal::Error why;
    internal::bytes_of(source, row, &why);
    std::fprintf(stderr, "kernel_embed: %s\n", why.text.c_str());
  }
};

KERNEL_EMBED_END

#endif  // KERNEL_EMBED_AITER_H_
