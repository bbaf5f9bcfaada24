// A test double for amdkfd, AMD's kernel driver, as a library to preload. AMD's real HIP, HSA and
// comgr libraries run on it: they check, load and relocate code objects, and write dispatch
// packets. No GPU code runs, and device memory is host memory.
//
// The folder $KFD_DOUBLE_TOPOLOGY stands in for the driver's part of sysfs. It has $KFD_DOUBLE_GPUS
// devices, whose ids count from 1.
#include "kfd.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

namespace kfd_double {
namespace {

constexpr std::string_view kTopology = "/sys/devices/virtual/kfd/kfd/topology";
constexpr int kMaxDescriptors = 4096;
constexpr int kEventSlots = 4096;
enum PacketType : std::uint16_t { kEmpty = 1, kKernelDispatch = 2 };
static_assert(sizeof(Packet) == 64);

std::atomic<bool> device_descriptors[kMaxDescriptors];
std::mutex dispatch_mutex;
Dispatch dispatch;

std::string redirect(std::string_view path) {
  if (path.rfind(kTopology, 0) != 0) return std::string(path);
  return std::getenv("KFD_DOUBLE_TOPOLOGY") + std::string(path.substr(kTopology.size()));
}

bool is_device(int descriptor) {
  return descriptor >= 0 && descriptor < kMaxDescriptors && device_descriptors[descriptor];
}

int open_device() {
  const int descriptor = memfd_create("kfd", MFD_CLOEXEC);
  if (descriptor < 0 || descriptor >= kMaxDescriptors) std::abort();
  device_descriptors[descriptor] = true;
  return descriptor;
}

void record(const Packet& packet) {
  const std::lock_guard<std::mutex> lock(dispatch_mutex);
  dispatch = {packet, {}};
  if (packet.arguments)
    std::memcpy(dispatch.arguments, packet.arguments, sizeof dispatch.arguments);
}

// Plays the GPU's command processor: retires each packet of a queue at once.
class Queue {
 public:
  explicit Queue(const kfd_ioctl_create_queue_args& args)
      : ring_(reinterpret_cast<Packet*>(args.ring_base_address)),
        slots_(args.ring_size / sizeof(Packet)),
        read_index_(reinterpret_cast<std::uint64_t*>(args.read_pointer_address)),
        thread_([this] {
          while (!stop_) step();
        }) {}

  ~Queue() {
    stop_ = true;
    thread_.join();
  }

 private:
  void step() {
    Packet& packet = ring_[*read_index_ % slots_];
    const int type = __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE) & 0xFF;
    if (type == kEmpty) return std::this_thread::sleep_for(std::chrono::microseconds(500));
    if (type == kKernelDispatch) record(packet);
    std::int64_t* const signal = packet.completion_signal;
    __atomic_store_n(&packet.header, kEmpty, __ATOMIC_RELEASE);
    __atomic_add_fetch(read_index_, 1, __ATOMIC_RELEASE);
    // A signal's value is its second word.
    if (signal) __atomic_sub_fetch(&signal[1], 1, __ATOMIC_RELEASE);
  }

  Packet* const ring_;
  const std::uint64_t slots_;
  std::uint64_t* const read_index_;
  std::atomic<bool> stop_{false};
  std::thread thread_;
};

// Each is the driver's answer to the request that takes these arguments.

void answer(kfd_ioctl_get_version_args& args) { args = {1, 11}; }

void answer(kfd_ioctl_get_process_apertures_new_args& args) {
  auto* apertures =
      reinterpret_cast<kfd_process_device_apertures*>(args.kfd_process_device_apertures_ptr);
  args.num_of_nodes = std::atoi(std::getenv("KFD_DOUBLE_GPUS"));
  for (std::uint32_t gpu = 0; gpu < args.num_of_nodes; ++gpu) {
    kfd_process_device_apertures& aperture = apertures[gpu];
    aperture.gpu_id = gpu + 1;
    aperture.lds_base = 1ull << 48;
    aperture.lds_limit = aperture.lds_base + UINT32_MAX;
    aperture.scratch_base = 2ull << 48;
    aperture.scratch_limit = aperture.scratch_base + UINT32_MAX;
    aperture.gpuvm_base = 1 << 16;
    aperture.gpuvm_limit = (1ull << 47) - 1;
  }
}

void answer(kfd_ioctl_alloc_memory_of_gpu_args& args) {
  static std::atomic<std::uint64_t> allocations;
  args.handle = ++allocations;
}

void answer(kfd_ioctl_map_memory_to_gpu_args& args) { args.n_success = args.n_devices; }
void answer(kfd_ioctl_unmap_memory_from_gpu_args& args) { args.n_success = args.n_devices; }
void answer(kfd_ioctl_get_available_memory_args& args) { args.available = 1ull << 32; }

void answer(kfd_ioctl_get_clock_counters_args& args) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  args.gpu_clock_counter = args.cpu_clock_counter = args.system_clock_counter = now.count();
  args.system_clock_freq = std::nano::den;
}

void answer(kfd_ioctl_create_event_args& args) {
  static std::atomic<std::uint32_t> events;
  args.event_id = args.event_slot_index = ++events % kEventSlots;
}

// No interrupt ever comes. After a time-out the runtime looks at its signals again.
void answer(kfd_ioctl_wait_events_args& args) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  args.wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

// A negative mode is a query.
void answer(kfd_ioctl_set_xnack_mode_args& args) {
  args.xnack_enabled = std::max(args.xnack_enabled, 0);
}

Queue* queues[256];

void answer(kfd_ioctl_create_queue_args& args) {
  static std::atomic<std::uint32_t> count;
  args.queue_id = count++;
  if (args.queue_id >= std::size(queues)) std::abort();
  args.doorbell_offset = 0;
  queues[args.queue_id] = new Queue(args);
}

void answer(kfd_ioctl_destroy_queue_args& args) { delete queues[args.queue_id]; }

// Requests are told apart by number alone, since newer runtimes have longer arguments. Any other
// request succeeds and does nothing.
void serve(unsigned long request, void* args) {
#define ANSWER(NAME, name)         \
  case _IOC_NR(AMDKFD_IOC_##NAME): \
    return answer(*static_cast<kfd_ioctl_##name##_args*>(args))
  switch (_IOC_NR(request)) {
    ANSWER(GET_VERSION, get_version);
    ANSWER(GET_PROCESS_APERTURES_NEW, get_process_apertures_new);
    ANSWER(ALLOC_MEMORY_OF_GPU, alloc_memory_of_gpu);
    ANSWER(MAP_MEMORY_TO_GPU, map_memory_to_gpu);
    ANSWER(UNMAP_MEMORY_FROM_GPU, unmap_memory_from_gpu);
    ANSWER(AVAILABLE_MEMORY, get_available_memory);
    ANSWER(GET_CLOCK_COUNTERS, get_clock_counters);
    ANSWER(CREATE_EVENT, create_event);
    ANSWER(WAIT_EVENTS, wait_events);
    ANSWER(SET_XNACK_MODE, set_xnack_mode);
    ANSWER(CREATE_QUEUE, create_queue);
    ANSWER(DESTROY_QUEUE, destroy_queue);
  }
}

}  // namespace

Dispatch last_dispatch() {
  const std::lock_guard<std::mutex> lock(dispatch_mutex);
  return dispatch;
}

// The C library's calls, by which the runtime reaches the driver.
extern "C" {

FILE* fopen(const char* path, const char* mode) {
  return REAL(fopen)(redirect(path).c_str(), mode);
}

DIR* opendir(const char* path) { return REAL(opendir)(redirect(path).c_str()); }

int open(const char* path, int flags, ...) {
  const std::string_view name = path;
  if (name == "/dev/kfd" || name.rfind("/dev/dri/renderD", 0) == 0) return open_device();
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  return REAL(open)(path, flags, mode);
}

int close(int descriptor) {
  if (is_device(descriptor)) device_descriptors[descriptor] = false;
  return REAL(close)(descriptor);
}

void* mmap(void* at, size_t size, int protection, int flags, int descriptor,
           off_t offset) noexcept {
  if (!is_device(descriptor)) return REAL(mmap)(at, size, protection, flags, descriptor, offset);
  flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return REAL(mmap)(at, size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

int ioctl(int descriptor, unsigned long request, void* args) {
  if (!is_device(descriptor)) return REAL(ioctl)(descriptor, request, args);
  serve(request, args);
  return 0;
}

// Their names under _FILE_OFFSET_BITS=64 and _FORTIFY_SOURCE.
[[gnu::alias("fopen")]] FILE* fopen64(const char*, const char*);
[[gnu::alias("open")]] int open64(const char*, int, ...);
[[gnu::alias("mmap")]] void* mmap64(void*, size_t, int, int, int, off_t) noexcept;
int __open_2(const char* path, int flags) { return open(path, flags, 0); }

// libdrm's, which would ask the graphics driver.
int drmOpenRender(int) { return open_device(); }
int amdgpu_device_initialize(int, std::uint32_t*, std::uint32_t*, void** device) {
  static int any;
  *device = &any;
  return 0;
}
int amdgpu_device_deinitialize(void*) { return 0; }
int amdgpu_device_get_fd(void*) { return open_device(); }
const char* amdgpu_get_marketing_name(void*) { return "Test double"; }
int amdgpu_query_gpu_info(void*, void* info) {
  std::memset(info, 0, 64);
  return 0;
}

}  // extern "C"
}  // namespace kfd_double
