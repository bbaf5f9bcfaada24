// Finds and maps side-cars. The index is linked in, so it is only their bytes that can be wrong.
#include "kernel_embed/sidecar.h"

#include <cstdio>

#include "lazy.h"
#include "system.h"

namespace kernel_embed {
namespace internal {
namespace {

constexpr u64 kPage = 4096;

char* copy_of(std::string_view text) {
  char* copy = static_cast<char*>(std::calloc(text.size() + 1, 1));
  if (copy) std::memcpy(copy, text.data(), text.size());
  return copy;
}

// Up to and with the last slash.
std::string_view folder_of(std::string_view path) { return {path.data(), path.rfind('/') + 1}; }

// Null if the file is the whole of this very shard, followed by its own index.
const char* check_sidecar(const Mapping& file, const ShardRow& shard) {
  if (const char* fault = check_part(file.bytes, file.size, kShardPart)) return fault;
  PartHeader header;
  std::memcpy(&header, file.bytes, sizeof header);
  if (header.id != shard.id || header.size != shard.size) return "is from another build";
  return check_part(file.bytes + shard.size, file.size - shard.size, kIndexPart);
}

// Tries one place after another, and remembers the first file that was there but wrong.
class Finder {
 public:
  Finder(const ShardRow& shard, Slot& slot) : shard_(shard), slot_(slot) {}

  bool attempt(std::initializer_list<std::string_view> pieces) {
    Path path;
    std::size_t size = 0;
    for (std::string_view piece : pieces) {
      if (piece.empty() || size + piece.size() >= kMaxPath) return false;
      std::memcpy(path.text + size, piece.data(), piece.size());
      size += piece.size();
    }
    const Mapping file = map_file(path.text);
    const char* fault = file.bytes ? check_sidecar(file, shard_) : file.failure;
    if (file.bytes && !fault) {
      // Made absolute, so that it still holds after a change of working directory.
      const Path real = real_path(path);
      slot_.allocation = copy_of(real.text[0] ? real.text : path.text);
      if (slot_.allocation) return (slot_.bytes = file.bytes);
      fault = "cannot be opened: out of memory";
    }
    if (file.bytes) unmap(file);
    if (!fault_ && (fault || !path_.text[0])) {
      path_ = path;
      fault_ = fault;
    }
    return false;
  }

  // Where symlinks are off, as on Windows, runfiles are a list of "name path" lines.
  bool attempt_manifest(const char* manifest_path, std::string_view name) {
    const Mapping manifest = manifest_path ? map_file(manifest_path) : Mapping{};
    if (!manifest.bytes) return false;
    bool found = false;
    std::string_view rest(manifest.bytes, static_cast<std::size_t>(manifest.size));
    while (!found && !rest.empty()) {
      const std::size_t end = rest.find('\n');
      std::string_view line(rest.data(), end == rest.npos ? rest.size() : end);
      rest.remove_prefix(end == rest.npos ? rest.size() : end + 1);
      if (line.size() > name.size() && line.rfind(name, 0) == 0 && line[name.size()] == ' ') {
        line.remove_prefix(name.size() + 1);
        found = attempt({line});
      }
    }
    unmap(manifest);
    return found;
  }

  void explain(std::string_view name, Error* error) const {
    fail(error, {path_.text[0] ? path_.text : name, ": ", fault_ ? fault_ : "is missing",
                 ". Install this build's side-car there, or name its folder with "
                 "kernel_embed::set_sidecar_directory."});
  }

 private:
  const ShardRow& shard_;
  Slot& slot_;
  Path path_;
  const char* fault_ = nullptr;
};

bool search_default_places(Finder& finder, const Source& source, std::string_view runfile,
                           std::string_view name) {
  const Path library = library_path(source.index_bytes), executable = executable_path();
  const auto variable = [](const char* key) -> std::string_view {
    const char* value = std::getenv(key);
    return value ? value : "";
  };
  Path manifest;
  std::snprintf(manifest.text, kMaxPath, "%.4000s.runfiles_manifest", executable.text);
  return finder.attempt({folder_of(library.text), name}) ||
         finder.attempt({folder_of(real_path(library).text), name}) ||
         finder.attempt({folder_of(executable.text), name}) ||
         finder.attempt({variable("RUNFILES_DIR"), "/", runfile}) ||
         finder.attempt({variable("TEST_SRCDIR"), "/", runfile}) ||
         finder.attempt({executable.text, ".runfiles/", runfile}) ||
         finder.attempt({invoked_path(), ".runfiles/", runfile}) ||
         finder.attempt_manifest(std::getenv("RUNFILES_MANIFEST_FILE"), runfile) ||
         finder.attempt_manifest(manifest.text, runfile);
}

// Not told by comparing functions: each shared library may have its own copy of the runtime.
bool has_sidecars(const Source& source) {
  const Index& index = source.index();
  return source.member && index.shards.count && index.rows(index.shards)[0].file;
}

bool set_directory(const Source& source, std::string_view directory) {
  if (!has_sidecars(source)) return true;
  Cache* cache = cache_of(source, nullptr);
  char* copy = cache && !directory.empty() ? copy_of(directory) : nullptr;
  if (!cache || (!copy && !directory.empty())) return false;
  const std::lock_guard<std::mutex> lock(cache->directory.mutex);
  std::free(cache->directory.allocation);
  cache->directory.allocation = copy;
  return true;
}

}  // namespace

const void* sidecar_shard(const Source& source, u32 ordinal, Error* error) {
  Cache* cache = cache_of(source, error);
  if (!cache) return nullptr;
  Slot& slot = cache->shards[ordinal];
  const std::lock_guard<std::mutex> lock(slot.mutex);
  if (slot.bytes) return slot.bytes;

  const ShardRow& shard = source.index().rows(source.index().shards)[ordinal];
  const std::string_view runfile = source.index().string(shard.file);
  std::string_view name = runfile;
  name.remove_prefix(folder_of(runfile).size());
  Finder finder(shard, slot);
  const std::lock_guard<std::mutex> directory_lock(cache->directory.mutex);
  const auto* directory = static_cast<const char*>(cache->directory.allocation);
  const bool found = directory ? finder.attempt({directory, "/", name})
                               : search_default_places(finder, source, runfile, name);
  if (!found) finder.explain(name, error);
  return slot.bytes;
}

}  // namespace internal

using namespace internal;

bool set_sidecar_directory(const Map& map, std::string_view directory) noexcept {
  const Source& source = Access::source(map);
  bool done = set_directory(source, directory);
  for (u32 member = 0; member < source.index().members.count; ++member) {
    done &= set_directory(Access::source(*source.member(member)), directory);
  }
  return done;
}

std::optional<FileRange> file_range(const Blob& blob) noexcept {
  if (blob.format() != "data") return std::nullopt;
  const Source& source = Access::source(blob);
  const Index& index = source.index();
  const ExtentRow& extent = index.rows(index.extents)[Access::row(blob)];
  if (!has_sidecars(source) || !source.shard(source, extent.shard, nullptr)) {
    return std::nullopt;
  }
  const auto* path = static_cast<const char*>(source.cache->shards[extent.shard].allocation);
  return FileRange{path, extent.offset, (extent.size + kPage - 1) / kPage * kPage};
}

}  // namespace kernel_embed
