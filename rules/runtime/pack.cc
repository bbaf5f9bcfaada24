// Checks a foreign pack once, whole, so that lookups can stay as unchecked as in a linked one.
#include "kernel_embed/pack.h"

#include <cstdlib>

#include "lazy.h"

namespace kernel_embed {
namespace internal {
namespace {

constexpr u64 kMaxInflated = u64{1} << 32;
constexpr u32 kMaxAlignment = 1 << 21;

class Checker {
 public:
  Checker(const Index& index, const PartHeader& shard) : index_(index), shard_(shard) {}

  bool tables_fit() const {
    const Index& i = index_;
    return fits(i.strings) && fits(i.lists) && fits(i.shards) && fits(i.extents) &&
           fits(i.entries) && fits(i.kernels) && fits(i.args) && fits(i.order) && fits(i.slots) &&
           fits(i.names);
  }

  bool rows_fit() const {
    const Index& i = index_;
    return i.shards.count == 1 && i.order.count == i.entries.count &&
           i.entries.count <= i.extents.count && all(i.lists) && all(i.shards) && all(i.extents) &&
           all(i.entries) && all(i.kernels) && all(i.args) && all(i.order) && all(i.slots) &&
           all(i.names) && probes_end();
  }

 private:
  template <typename Row>
  bool fits(const Table<Row>& table) const {
    return table.offset % 8 == 0 &&
           table.offset + u64{table.count} * sizeof(Row) <= index_.header.size;
  }

  template <typename Row>
  bool all(const Table<Row>& table) const {
    for (u32 row = 0; row < table.count; ++row) {
      if (!valid(index_.rows(table)[row])) return false;
    }
    return true;
  }

  template <typename Row>
  static bool within(Run run, const Table<Row>& table) {
    return u64{run.first} + run.count <= table.count;
  }

  bool valid(StringRef ref) const {
    const u64 start = u64{ref} + sizeof(u32);
    if (start >= index_.strings.count) return false;
    const u64 end = start + index_.string(ref).size();
    return end < index_.strings.count && index_.rows(index_.strings)[end] == 0;
  }

  bool valid(const ShardRow& row) const {
    return row.id == shard_.id && row.size == shard_.size && valid(row.file);
  }

  bool valid(const ExtentRow& row) const {
    const bool dictionary_valid =
        row.dictionary == kNoDictionary ||
        (row.dictionary < index_.extents.count &&
         index_.rows(index_.extents)[row.dictionary].dictionary == kNoDictionary);
    const bool size_valid = row.codec == kRaw ? row.size == row.stored_size
                                              : row.codec == kZstd && row.size <= kMaxInflated;
    return row.shard == 0 && row.offset < shard_.size &&
           row.stored_size < shard_.size - row.offset && dictionary_valid && size_valid &&
           row.size < SIZE_MAX - kMaxAlignment && row.alignment - 1 < kMaxAlignment &&
           (row.alignment & (row.alignment - 1)) == 0;
  }

  bool valid(const EntryRow& row) const {
    return valid(row.key) && valid(row.format) && within(row.archs, index_.lists) &&
           within(row.kernels, index_.kernels);
  }

  bool valid(const KernelRow& row) const {
    return valid(row.name) && valid(row.target) && row.entry < index_.entries.count &&
           within(row.args, index_.args) && within(row.aliases, index_.lists) &&
           within(row.launch_tags, index_.lists);
  }

  bool valid(const ArgRow& row) const {
    return valid(row.name) && valid(row.kind) && valid(row.type);
  }
  bool valid(const OrderRow& row) const { return !row.member && row.entry < index_.entries.count; }
  bool valid(const SlotRow& row) const {
    return valid(row.key) && row.position <= index_.order.count;
  }
  bool valid(const NameRow& row) const {
    return valid(row.name) && !row.member && row.kernel < index_.kernels.count;
  }

  bool probes_end() const {
    const u32 count = index_.slots.count;
    for (u32 slot = 0; slot < count; ++slot) {
      if (!index_.rows(index_.slots)[slot].position) return (count & (count - 1)) == 0;
    }
    return false;
  }

  const Index& index_;
  const PartHeader& shard_;
};

// A pack is one shard and then its index.
const char* find_index(const void* data, std::size_t size, const Index*& index) {
  if (reinterpret_cast<std::uintptr_t>(data) % alignof(Index) != 0) return "is not 8-aligned";
  const char* bytes = static_cast<const char*>(data);
  if (const char* fault = check_part(bytes, size, kShardPart)) return fault;
  const PartHeader& shard = *static_cast<const PartHeader*>(data);
  const char* rest = bytes + shard.size;
  if (const char* fault = check_part(rest, size - shard.size, kIndexPart)) return fault;
  if (static_cast<const PartHeader*>(static_cast<const void*>(rest))->size < sizeof(Index)) {
    return "is corrupt: its index is too short";
  }
  index = static_cast<const Index*>(static_cast<const void*>(rest));
  const auto body_size = static_cast<std::size_t>(index->header.size) - sizeof(PartHeader);
  if (crc32(rest + sizeof(PartHeader), body_size) != index->header.body_crc) {
    return "is corrupt: its index fails its checksum";
  }
  if (index->members.count) return "has deps, and so only works linked in";
  const Checker checker(*index, shard);
  return checker.tables_fit() && checker.rows_fit() ? nullptr
                                                    : "is corrupt: its index refers outside itself";
}

const void* preceding_shard(const Source& source, u32, Error* error) {
  // A shard with a name is one whose blobs get checked.
  Slot& slot = source.cache->shards[0];
  const std::lock_guard<std::mutex> lock(slot.mutex);
  constexpr char kName[] = "the pack";
  if (!slot.allocation) {
    slot.allocation = std::malloc(sizeof kName);
    if (!slot.allocation) return fail(error, {"out of memory"});
    std::memcpy(slot.allocation, kName, sizeof kName);
  }
  const Index& index = source.index();
  return static_cast<const char*>(source.index_bytes) - index.rows(index.shards)[0].size;
}

// One empty slot, which lies in the zeros of the header.
constexpr Index kEmptyIndex = {{}, 0, 0, {}, {}, {}, {}, {}, {}, {}, {}, {}, {0, 1}, {}};

Source open(const void* data, std::size_t size, const char*& error) {
  const Index* index = nullptr;
  error = find_index(data, size, index);
  return {
      error ? &kEmptyIndex : index, preceding_shard, nullptr, load_once, zstd_decompress, nullptr};
}

}  // namespace
}  // namespace internal

Pack::Pack(const void* data, std::size_t size) noexcept
    : map_(internal::open(data, size, error_)) {}

Pack::~Pack() { internal::free_cache(internal::Access::source(map_)); }

}  // namespace kernel_embed
