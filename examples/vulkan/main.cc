// Runs an embedded SPIR-V kernel and checks what it computes. Its bindings, push constants and
// workgroup size all come from the map.
#include <cstring>
#include <map>

#include "examples/vulkan/device.h"
#include "examples/vulkan/shaders.h"

namespace {

struct Pipeline {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkPipeline handle;
};

Pipeline pipeline_for(VkDevice device, const kernel_embed::Kernel& kernel) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const kernel_embed::Arg arg : kernel.args()) {
    if (arg.kind() != "storage_buffer") continue;
    bindings.push_back(
        {arg.binding(), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  Pipeline pipeline;
  const VkDescriptorSetLayoutCreateInfo set = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
      static_cast<std::uint32_t>(bindings.size()), bindings.data()};
  check(vkCreateDescriptorSetLayout(device, &set, nullptr, &pipeline.set_layout));
  const VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel.args_size()};
  const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             nullptr,
                                             0,
                                             1,
                                             &pipeline.set_layout,
                                             1,
                                             &constants};
  check(vkCreatePipelineLayout(device, &layout, nullptr, &pipeline.layout));

  // A blob is aligned, so Vulkan reads its words in place.
  const kernel_embed::Blob blob = kernel.blob();
  const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                         blob.size(),
                                         reinterpret_cast<const std::uint32_t*>(blob.data())};
  VkComputePipelineCreateInfo compute = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
  compute.layout = pipeline.layout;
  compute.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  compute.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  compute.stage.pName = kernel.name().data();
  check(vkCreateShaderModule(device, &code, nullptr, &compute.stage.module));
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &compute, nullptr, &pipeline.handle));
  return pipeline;
}

VkDescriptorSet descriptor_set_for(VkDevice device, const Pipeline& pipeline,
                                   std::uint32_t buffers) {
  const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, buffers};
  const VkDescriptorPoolCreateInfo pool = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
  VkDescriptorSetAllocateInfo request = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO};
  check(vkCreateDescriptorPool(device, &pool, nullptr, &request.descriptorPool));
  request.descriptorSetCount = 1;
  request.pSetLayouts = &pipeline.set_layout;
  VkDescriptorSet set;
  check(vkAllocateDescriptorSets(device, &request, &set));
  return set;
}

// `values` maps each argument's name to a pointer to a Buffer or to a push constant. The buffers
// are in descriptor set 0.
void launch(const Device& device, const kernel_embed::Kernel& kernel, std::uint32_t items,
            const std::map<std::string_view, const void*>& values) {
  const Pipeline pipeline = pipeline_for(device, kernel);
  const VkDescriptorSet set = descriptor_set_for(device, pipeline, kernel.args().size());
  std::vector<char> constants(kernel.args_size());
  for (const kernel_embed::Arg arg : kernel.args()) {
    const void* value = values.at(arg.name());
    if (arg.kind() == "push_constant") {
      std::memcpy(&constants[arg.offset()], value, arg.size());
      continue;
    }
    VkWriteDescriptorSet write = {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, arg.binding(), 0, 1,
        VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
    write.pBufferInfo = &static_cast<const Buffer*>(value)->whole;
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }
  const std::uint32_t workgroup = kernel.workgroup_size()[0];
  device.run([&](VkCommandBuffer commands) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout, 0, 1, &set,
                            0, nullptr);
    vkCmdPushConstants(commands, pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       kernel.args_size(), constants.data());
    vkCmdDispatch(commands, (items + workgroup - 1) / workgroup, 1, 1);
  });
}

}  // namespace

int main() {
  const auto saxpy = shaders::kernels().resolve("saxpy", "vulkan");
  if (!saxpy) fail(shaders::kernels().explain("saxpy", "vulkan").c_str());

  const Device device;
  const std::uint32_t count = 1000;
  const float a = 2;
  const Buffer x = device.buffer(count), y = device.buffer(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    x.values[i] = i;
    y.values[i] = 1;
  }
  launch(device, *saxpy, count, {{"x", &x}, {"y", &y}, {"count", &count}, {"a", &a}});

  bool right = true;
  for (std::uint32_t i = 0; i < count; ++i) right &= y.values[i] == a * i + 1;
  std::printf("saxpy, in workgroups of %u: %s\n", saxpy->workgroup_size()[0],
              right ? "correct" : "WRONG");
  return !right;
}
