#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Sum { float sum[]; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  sum[i] = a[i] + b[i];
}
