// The minimal Vulkan set-up that the example needs. Its objects last until the program ends.
#ifndef EXAMPLES_VULKAN_DEVICE_H_
#define EXAMPLES_VULKAN_DEVICE_H_

#include <vulkan/vulkan.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

[[noreturn]] inline void fail(const char* why) {
  std::fprintf(stderr, "%s\n", why);
  std::exit(1);
}

inline void check(VkResult result) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "Vulkan error %d\n", result);
  std::exit(1);
}

struct Buffer {
  VkDescriptorBufferInfo whole;
  float* values;
};

// The first Vulkan device, with a compute queue.
class Device {
 public:
  Device() {
    VkInstanceCreateInfo about_instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance instance;
    check(vkCreateInstance(&about_instance, nullptr, &instance));
    std::uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical_));
    if (!count) fail("no Vulkan device");
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical_, &properties);
    std::printf("%s\n", properties.deviceName);

    vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, families.data());
    while (family_ < count && !(families[family_].queueFlags & VK_QUEUE_COMPUTE_BIT)) ++family_;
    if (family_ == count) fail("the device has no compute queue");

    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family_, 1, &priority};
    const VkDeviceCreateInfo about_device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1,
                                             &queue};
    check(vkCreateDevice(physical_, &about_device, nullptr, &device_));
  }

  operator VkDevice() const { return device_; }

  // Creates a buffer that both the host and a kernel can access.
  Buffer buffer(std::size_t count) const {
    const VkBufferCreateInfo about = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0,
                                      count * sizeof(float), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkBuffer handle;
    check(vkCreateBuffer(device_, &about, nullptr, &handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, handle, &needs);
    const VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                          needs.size, shared_memory_type(needs.memoryTypeBits)};
    VkDeviceMemory memory;
    void* mapped;
    check(vkAllocateMemory(device_, &request, nullptr, &memory));
    check(vkBindBufferMemory(device_, handle, memory, 0));
    check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    return {{handle, 0, VK_WHOLE_SIZE}, static_cast<float*>(mapped)};
  }

  // Runs the commands that `record` records, and waits until the host can read their results.
  template <typename Record>
  void run(Record record) const {
    const VkCommandPoolCreateInfo about_pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                                0, family_};
    VkCommandPool pool;
    check(vkCreateCommandPool(device_, &about_pool, nullptr, &pool));
    const VkCommandBufferAllocateInfo request = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                 nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands;
    check(vkAllocateCommandBuffers(device_, &request, &commands));
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                     VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &to_host, 0, nullptr, 0, nullptr);
    check(vkEndCommandBuffer(commands));

    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO};
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &commands;
    VkQueue queue;
    vkGetDeviceQueue(device_, family_, 0, &queue);
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
  }

 private:
  std::uint32_t shared_memory_type(std::uint32_t allowed) const {
    constexpr VkMemoryPropertyFlags kShared =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const bool shared = (memory.memoryTypes[type].propertyFlags & kShared) == kShared;
      if (shared && (allowed >> type & 1)) return type;
    }
    fail("the device shares no memory with the host");
  }

  VkPhysicalDevice physical_;
  VkDevice device_;
  std::uint32_t family_ = 0;
};

#endif  // EXAMPLES_VULKAN_DEVICE_H_
