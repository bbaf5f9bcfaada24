#version 450
// Each kind of resource, for the SPIR-V reader's tests.
layout(local_size_x = 8, local_size_y = 4) in;
layout(set = 1, binding = 3) buffer Results { float values[]; } results;
layout(binding = 0) uniform Settings { float scale; };
layout(binding = 1, r32f) uniform readonly image2D picture;
layout(push_constant) uniform Push { uint count; vec4 bias; } push;
shared float tile[32];

void main() {
  const uint i = gl_LocalInvocationIndex;
  tile[i] = imageLoad(picture, ivec2(i, 0)).x * scale;
  barrier();
  if (i < push.count) results.values[i] = tile[31 - i] + push.bias.y;
}
