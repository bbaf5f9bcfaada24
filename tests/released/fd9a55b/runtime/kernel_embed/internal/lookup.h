// Lookup by key and by name: the end of kernel_embed.h, and not for direct use.
// It is inline so that a plain map has no runtime to compile.
#ifndef KERNEL_EMBED_INTERNAL_LOOKUP_H_
#define KERNEL_EMBED_INTERNAL_LOOKUP_H_

#include <initializer_list>

#include "kernel_embed/internal/target.h"

KERNEL_EMBED_BEGIN
namespace internal {

inline u64 word_at(const char* bytes) noexcept {
  u64 word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

constexpr u64 rotate(u64 word, int bits) noexcept { return word << bits | word >> (64 - bits); }

// Must equal key_hash in tools/kernel_embed/pack/layout.py.
inline u32 key_hash(std::string_view key) noexcept {
  constexpr u64 kMultiplier = 0x9E3779B97F4A7C15;
  u64 state = key.size();
  const auto mix = [&state](const char* block) {
    state = rotate((state ^ word_at(block)) * kMultiplier + word_at(block + 8), 29);
  };
  if (key.size() >= 16) {
    const char* last = key.data() + key.size() - 16;
    for (const char* block = key.data(); block < last; block += 16) mix(block);
    mix(last);
  } else {
    char padded[16] = {};
    for (std::size_t i = 0; i < key.size(); ++i) padded[i] = key[i];
    mix(padded);
  }
  return static_cast<u32>((state ^ state >> 32) * kMultiplier >> 32);
}

// Null if the member is a shared library that was replaced by another build of it.
inline const Source* member_source(const Source& source, u32 member) noexcept {
  if (member == 0) return &source;
  const Source& other = Access::source(*source.member(source, member - 1));
  const PartRow& header = other.index().header;
  const u64 id = source.index().rows<MemberRow>()[member - 1].id;
  return header.version == kFormatVersion && header.id == id ? &other : nullptr;
}

KERNEL_EMBED_LOCAL inline constexpr char kStale[] =
    "a map in deps is from another build; install the matching libraries";

inline const char* load_stale(const Source&, u32, Error* error) {
  if (error) error->text.assign(kStale);
  return nullptr;
}

// It offers nothing. Its tables lie in the zeros of its header, so its one slot is empty, and its
// first entry has no key and no size.
KERNEL_EMBED_LOCAL inline constexpr Index kBlankIndex = [] {
  Index index = {};
  index.tables.slots.count = 1;
  return index;
}();
KERNEL_EMBED_LOCAL inline constexpr Source kBlankSource = {&kBlankIndex, 0,       nullptr, nullptr,
                                                           load_stale,   nullptr, nullptr};

// The kernels of one name, in key order, each ranked for a device.
class Search {
 public:
  Search(const Source& source, std::string_view name, std::string_view device,
         std::string_view key_prefix) noexcept
      : source_(source), device_(device), key_prefix_(key_prefix) {
    const Index& index = source.index();
    const NameRow* const last = index.rows<NameRow>() + index.count<NameRow>();
    begin_ = index.rows<NameRow>();
    for (const NameRow* high = last; begin_ < high;) {
      const NameRow* middle = begin_ + (high - begin_) / 2;
      if (index[middle->name] < name) {
        begin_ = middle + 1;
      } else {
        high = middle;
      }
    }
    for (end_ = begin_; end_ < last && index[end_->name] == name; ++end_) {
      if (!owner_of(*end_)) stale = true;
    }
    if (stale) end_ = begin_;
    for (const NameRow* row = begin_; row < end_; ++row) {
      const int score = rank_of(kernel_of(*row)).score;
      if (score > best_score) {
        best_score = score;
        best = row;
        ties = 0;
      } else if (score && score == best_score) {
        ++ties;
      }
    }
  }

  const NameRow* begin() const noexcept { return begin_; }
  const NameRow* end() const noexcept { return end_; }

  Kernel kernel_of(const NameRow& row) const noexcept {
    return Access::make<Kernel>(*owner_of(row), row.kernel);
  }

  Rank rank_of(const Kernel& kernel) const noexcept {
    if (kernel.blob().key().rfind(key_prefix_, 0) != 0) return {0, "outside the key prefix"};
    return rank(Target(kernel.target()), device_);
  }

  const NameRow* best = nullptr;
  int best_score = 0, ties = 0;
  bool stale = false;

 private:
  const Source* owner_of(const NameRow& row) const noexcept {
    const Index& index = source_.index();
    if (index.count<OwnerRow>() == 0) return &source_;
    return member_source(source_, index.rows<OwnerRow>()[&row - index.rows<NameRow>()].member);
  }

  const Source& source_;
  const Target device_;
  const std::string_view key_prefix_;
  const NameRow *begin_, *end_;
};

}  // namespace internal

inline std::size_t Map::position_after(std::string_view key) const noexcept {
  using namespace internal;
  const Index& index = source_.index();
  const SlotRow* slots = index.rows<SlotRow>();
  const u32 mask = index.count<SlotRow>() - 1;
  for (u32 at = key_hash(key) & mask; slots[at].position; at = (at + 1) & mask) {
    if (index.equals(slots[at].key, key)) return slots[at].position;
  }
  return 0;
}

inline Blob Map::joined_blob(std::size_t position) const noexcept {
  using namespace internal;
  const OrderRow& row = source_.index().rows<OrderRow>()[position];
  const Source* owner = member_source(source_, row.member);
  return owner ? Access::make<Blob>(*owner, row.entry) : Access::make<Blob>(kBlankSource, 0);
}

inline std::optional<Kernel> Map::resolve(std::string_view name, std::string_view device,
                                          std::string_view key_prefix) const noexcept {
  using namespace internal;
  const Search search(source_, name, device, key_prefix);
  if (!search.best || search.ties) return std::nullopt;
  return search.kernel_of(*search.best);
}

inline void Map::explain_to(std::string_view name, std::string_view device,
                            std::string_view key_prefix, void* out,
                            void (*append)(void*, std::string_view)) const {
  using namespace internal;
  const auto say = [=](std::initializer_list<std::string_view> pieces) {
    for (std::string_view piece : pieces) append(out, piece);
  };
  const Search search(source_, name, device, key_prefix);
  if (search.stale) return say({kStale});
  if (search.begin() == search.end()) return say({"no kernel is named '", name, "'"});
  say({"'", name, "' on '", device, "' ",
       !search.best  ? "has no code that runs there:"
       : search.ties ? "is ambiguous:"
                     : "resolves:"});
  for (const NameRow& row : search) {
    const Kernel kernel = search.kernel_of(row);
    const Rank ranked = search.rank_of(kernel);
    say({"\n  ", kernel.blob().key(), " (", kernel.target(), "): ",
         !ranked.score                      ? ranked.reason
         : ranked.score < search.best_score ? "runs, but another suits the device better"
         : search.ties                      ? "ties with another; a key prefix picks one"
                                            : "chosen"});
  }
}

KERNEL_EMBED_END

#endif  // KERNEL_EMBED_INTERNAL_LOOKUP_H_
