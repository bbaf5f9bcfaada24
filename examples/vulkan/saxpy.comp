#version 450
// The host program hard-codes none of these numbers. It reads them from the map.
layout(local_size_x = 96) in;
layout(binding = 5) readonly buffer X { float values[]; } x;
layout(binding = 2) buffer Y { float values[]; } y;
layout(push_constant) uniform Scalars { uint count; float a; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < count) y.values[i] += a * x.values[i];
}
