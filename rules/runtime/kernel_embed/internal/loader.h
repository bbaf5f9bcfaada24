// What the HIP and CUDA loaders share. Not for direct use.
#ifndef KERNEL_EMBED_INTERNAL_LOADER_H_
#define KERNEL_EMBED_INTERNAL_LOADER_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "kernel_embed/kernel_embed.h"

namespace kernel_embed::internal {

// An error as a value: the driver's code, and words for people.
template <typename Driver>
struct Status {
  typename Driver::Error error = Driver::kSuccess;
  std::string message;

  explicit operator bool() const noexcept { return error == Driver::kSuccess; }

  // Returns whether `result` is a success, and otherwise records it.
  bool check(typename Driver::Error result, std::string_view doing) {
    error = result;
    if (!*this) message = std::string(doing) + ": " + Driver::describe(result);
    return static_cast<bool>(*this);
  }

  void refuse(typename Driver::Error result, std::string why) {
    error = result;
    message = std::move(why);
  }
};

template <typename Driver>
struct Loaded : Status<Driver> {
  typename Driver::Function function = nullptr;
  // Its arguments and launch limits. Set whenever the name resolved.
  std::optional<Kernel> kernel;
};

template <typename Driver>
class Loader {
 public:
  explicit Loader(const Map& map) noexcept : map_(map) {}

  // The function of this name for the calling thread's device. Its module is loaded on first use,
  // once per device. Failures are not remembered.
  Loaded<Driver> get(std::string_view name, std::string_view key_prefix = {}) {
    Loaded<Driver> result;
    std::uint64_t id = 0;
    if (!result.check(Driver::current(id), "finding the current device")) return result;
    Device& device = device_for(id);
    const std::lock_guard<std::mutex> lock(device.mutex);
    const auto known = device.functions.find(std::make_tuple(name, key_prefix));
    if (known != device.functions.end()) return known->second;
    load(device, name, key_prefix, result);
    if (result)
      device.functions.emplace(std::tuple<std::string, std::string>(name, key_prefix), result);
    return result;
  }

  // Unloads the current device's modules, which ends its functions. The destructor does not, since
  // a global loader may outlive the driver.
  Status<Driver> unload() {
    Status<Driver> status;
    std::uint64_t id = 0;
    if (!status.check(Driver::current(id), "finding the current device")) return status;
    Device& device = device_for(id);
    const std::lock_guard<std::mutex> lock(device.mutex);
    for (const auto& [key, module] : device.modules) {
      const typename Driver::Error result = Driver::unload(module);
      if (status) status.check(result, "unloading " + std::string(key));
    }
    device.modules.clear();
    device.functions.clear();
    return status;
  }

 private:
  // Each has its own lock, so that devices load side by side.
  struct Device {
    std::mutex mutex;
    std::string arch;
    std::map<std::string_view, typename Driver::Module> modules;
    std::map<std::tuple<std::string, std::string>, Loaded<Driver>, std::less<>> functions;
  };

  Device& device_for(std::uint64_t id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return devices_[id];
  }

  void load(Device& device, std::string_view name, std::string_view key_prefix,
            Loaded<Driver>& result) {
    if (device.arch.empty() &&
        !result.check(Driver::arch(device.arch), "asking the device's arch")) {
      return;
    }
    result.kernel = map_.resolve(name, device.arch, key_prefix);
    if (!result.kernel) {
      return result.refuse(Driver::kNoKernel, map_.explain(name, device.arch, key_prefix));
    }
    const Blob blob = result.kernel->blob();
    const std::string key(blob.key());
    auto module = device.modules.find(blob.key());
    if (module == device.modules.end()) {
      const char* image = blob.data();
      if (!image) return result.refuse(Driver::kNoBytes, blob.error());
      typename Driver::Module loaded = nullptr;
      if (!result.check(Driver::load(loaded, image), "loading " + key)) return;
      module = device.modules.emplace(blob.key(), loaded).first;
    }
    const char* symbol = result.kernel->name().data();
    result.check(Driver::function(result.function, module->second, symbol),
                 "finding " + std::string(symbol) + " in " + key);
  }

  const Map& map_;
  std::mutex mutex_;
  std::map<std::uint64_t, Device> devices_;
};

}  // namespace kernel_embed::internal

#endif  // KERNEL_EMBED_INTERNAL_LOADER_H_
