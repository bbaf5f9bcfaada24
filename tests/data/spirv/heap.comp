#version 460
#extension GL_EXT_descriptor_heap : require
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 8) in;
layout(descriptor_heap) buffer Values { float v[]; } heap[];
layout(push_constant) uniform Push { uint which; } push;
void main() { heap[push.which].v[gl_LocalInvocationIndex] = 1; }
