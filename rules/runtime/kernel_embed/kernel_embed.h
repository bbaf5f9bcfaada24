// Looks up embedded GPU kernels. docs/runtime.md is the manual.
//
// Everything here is safe from any thread and from global constructors. Blob, Kernel, Arg and List
// are small values. They, and every string_view they give, stay valid until the library that holds
// the map is unloaded, and a NUL follows each such string.
#ifndef KERNEL_EMBED_KERNEL_EMBED_H_
#define KERNEL_EMBED_KERNEL_EMBED_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernel_embed/internal/iterator.h"
#include "kernel_embed/internal/lookup.h"
#include "kernel_embed/internal/search.h"

KERNEL_EMBED_BEGIN

class Arg;
class Blob;
class Kernel;

namespace internal {

// The runtime's way in to what users have no use for.
struct Access {
  template <typename T>
  static T make(const Source& source, u32 row) noexcept {
    return T(source, row);
  }
  template <typename T>
  static const Source& source(const T& value) noexcept {
    return value.source();
  }
  template <typename T>
  static u32 row(const T& value) noexcept {
    return value.row_;
  }
};

template <>
inline std::string_view Access::make(const Source& source, u32 row) noexcept {
  return source.index()[source.index().rows<TextRow>()[row].text];
}

// One row of one of an index's tables.
class RowRef {
 protected:
  friend Access;
  RowRef(const Source& source, u32 row) noexcept : source_(&source), row_(row) {}
  const Source& source() const noexcept { return *source_; }
  const Index& index() const noexcept { return source_->index(); }

  const Source* source_;
  u32 row_;
};

}  // namespace internal

// A read-only sequence whose items are made on demand.
template <typename T>
class List {
 public:
  using iterator = internal::Iterator<List, T>;

  List() noexcept = default;
  template <typename Row>
  List(const internal::Source& source, internal::Run<Row> run) noexcept
      : source_(&source), first_(run.first), count_(run.count) {}

  std::size_t size() const noexcept { return count_; }
  bool empty() const noexcept { return size() == 0; }
  T operator[](std::size_t position) const noexcept {
    return internal::Access::make<T>(*source_, first_ + static_cast<std::uint32_t>(position));
  }
  iterator begin() const noexcept { return {*this, 0}; }
  iterator end() const noexcept { return {*this, size()}; }

 private:
  const internal::Source* source_ = nullptr;
  std::uint32_t first_ = 0, count_ = 0;
};

// A kernel's argument. Here and in Kernel, zero or empty means that the format does not say.
class Arg : internal::RowRef {
 public:
  std::string_view name() const noexcept { return index()[row().name]; }
  // In the format's own words: "global_buffer", "by_value", "storage_buffer" and so on.
  std::string_view kind() const noexcept { return index()[row().kind]; }
  std::string_view type() const noexcept { return index()[row().type]; }
  // In bytes, within the argument buffer or the push constants.
  std::uint32_t offset() const noexcept { return row().offset; }
  std::uint32_t size() const noexcept { return row().size; }
  // For Vulkan's descriptors and Metal's argument tables.
  std::uint32_t set() const noexcept { return row().set; }
  std::uint32_t binding() const noexcept { return row().binding; }
  // Whether HIP fills it in, and not the caller.
  bool hidden() const noexcept { return kind().rfind("hidden_", 0) == 0; }

 private:
  friend internal::Access;
  using RowRef::RowRef;
  const internal::ArgRow& row() const noexcept {
    return index()[index().rows<internal::ParamRow>()[row_].arg];
  }
};

// One embedded file. Only data(), bytes() and error() ever decompress, or open a side-car.
class Blob : internal::RowRef {
 public:
  std::string_view key() const noexcept { return index()[row().key]; }
  // "hsa", "bundle", "cubin", "ptx", "fatbin", "spirv", "metal", "metallib" or "data".
  std::string_view format() const noexcept { return index()[kind().format]; }
  // The full target ID. Empty where there are none or several.
  std::string_view arch() const noexcept { return archs().size() == 1 ? archs()[0] : ""; }
  List<std::string_view> archs() const noexcept { return {source(), kind().archs}; }
  List<Kernel> kernels() const noexcept { return {source(), index().kernels_of(row_)}; }
  std::size_t alignment() const noexcept { return kind().alignment; }

  // The NUL that follows the bytes is not counted.
  std::size_t size() const noexcept { return static_cast<std::size_t>(index().size_of(row())); }
  // Null where the bytes cannot be had. Each later call tries again.
  const char* data() const noexcept { return internal::bytes_of(source(), row_, nullptr); }
  // data() and size() together, or an empty view with null data.
  std::string_view bytes() const noexcept {
    const char* start = data();
    return start ? std::string_view(start, size()) : std::string_view();
  }
  // Why data() is null. Empty if it is not.
  std::string error() const {
    internal::Error why;
    internal::bytes_of(source(), row_, &why);
    return why.text;
  }

 private:
  friend internal::Access;
  using RowRef::RowRef;
  const internal::EntryRow& row() const noexcept { return index().entry(row_); }
  const internal::KindRow& kind() const noexcept { return index()[row().kind]; }
};

// One entry point, as built for one target.
class Kernel : internal::RowRef {
 public:
  // The symbol to ask the driver for, also when it was found by an alias.
  std::string_view name() const noexcept { return index()[row().name]; }
  List<std::string_view> aliases() const noexcept { return {source(), traits().aliases}; }
  // A target ID, "compute_90" for PTX, "metal", "opencl" or "vulkan".
  std::string_view target() const noexcept { return index()[traits().target]; }
  Blob blob() const noexcept { return internal::Access::make<Blob>(source(), row().entry.row); }

  List<Arg> args() const noexcept { return {source(), traits().params}; }
  std::uint32_t args_size() const noexcept { return traits().args_size; }
  // The size that it must be launched with.
  std::array<std::uint32_t, 3> workgroup_size() const noexcept {
    return {{traits().workgroup_x, traits().workgroup_y, traits().workgroup_z}};
  }
  std::uint32_t max_workgroup_size() const noexcept { return traits().max_workgroup_size; }
  // What the code reserves by itself, and what to ask for at launch.
  std::uint32_t shared_bytes() const noexcept { return traits().shared_bytes; }
  std::uint32_t dynamic_shared_bytes() const noexcept { return traits().dynamic_shared_bytes; }
  std::uint32_t private_bytes() const noexcept { return traits().private_bytes; }
  std::uint32_t wavefront_size() const noexcept { return traits().wavefront_size; }
  std::uint32_t scalar_registers() const noexcept { return traits().scalar_registers; }
  std::uint32_t vector_registers() const noexcept { return traits().vector_registers; }
  // TVM's launch parameters, such as "blockIdx.x".
  List<std::string_view> launch_tags() const noexcept { return {source(), traits().launch_tags}; }

 private:
  friend internal::Access;
  using RowRef::RowRef;
  const internal::KernelRow& row() const noexcept {
    return index().rows<internal::KernelRow>()[row_];
  }
  const internal::TraitsRow& traits() const noexcept { return index()[row().traits]; }
};

// Blobs by key, and kernels by name and device. Only explain() allocates.
class Map {
  struct Ref {
    const Map* map;
    Blob operator[](std::size_t position) const noexcept { return (*map)[position]; }
  };

 public:
  using iterator = internal::Iterator<Ref, Blob>;
  using const_iterator = iterator;

  constexpr explicit Map(const internal::Source& source) noexcept : source_(source) {}
  Map(const Map&) = delete;
  Map& operator=(const Map&) = delete;

  std::size_t size() const noexcept { return source_.index().head.size; }
  bool empty() const noexcept { return size() == 0; }

  // In the byte order of the keys.
  iterator begin() const noexcept { return {Ref{this}, 0}; }
  iterator end() const noexcept { return {Ref{this}, size()}; }
  Blob operator[](std::size_t position) const noexcept {
    const internal::OwnedRow entry = internal::entry_at(source_, position);
    return internal::Access::make<Blob>(*entry.source, entry.row);
  }

  // The key's place in that order, or size().
  std::size_t position(std::string_view key) const noexcept {
    const std::size_t after = internal::position_after(source_, key);
    return after ? after - 1 : size();
  }

  std::optional<Blob> find(std::string_view key) const noexcept {
    const std::size_t after = internal::position_after(source_, key);
    return after ? std::optional<Blob>((*this)[after - 1]) : std::nullopt;
  }

  // The one best kernel of this name for a device: HIP's gcnArchName, "sm_90", "metal" or "vulkan".
  // Nothing if none runs there, or if several suit it equally, since the wrong one can hang a GPU.
  std::optional<Kernel> resolve(std::string_view name, std::string_view device,
                                std::string_view key_prefix = {}) const noexcept {
    const internal::OwnedRow kernel = internal::Search(source_, name, device, key_prefix).chosen();
    if (!kernel.source) return std::nullopt;
    return internal::Access::make<Kernel>(*kernel.source, kernel.row);
  }

  // What resolve() gives and why, with a line for each kernel of that name.
  std::string explain(std::string_view name, std::string_view device,
                      std::string_view key_prefix = {}) const {
    return internal::Search(source_, name, device, key_prefix).explain();
  }

 private:
  friend internal::Access;
  const internal::Source& source() const noexcept { return source_; }

  internal::Source source_;
};

static_assert(sizeof(Map) == sizeof(internal::Source), "an accessor returns a Source as its Map");

KERNEL_EMBED_END

#endif  // KERNEL_EMBED_KERNEL_EMBED_H_
