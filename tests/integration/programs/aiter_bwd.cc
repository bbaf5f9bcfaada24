// Calls AITER's own mha_bwd, which picks, loads and launches its kernels. Prints each call's
// result.
#include <cstdio>

#include "mha_bwd.h"

int main() {
  void* memory = nullptr;
  if (hipMalloc(&memory, 1 << 20) != hipSuccess) return 1;
  for (const char* type : {"bf16", "fp16"}) {
    for (int head_size : {64, 128, 192}) {
      for (int mask : {0, 1}) {
        aiter::mha_bwd_args args{};
        args.use_asm_v3 = args.v3_atomic_fp32 = true;
        args.data_type = type;
        args.hdim_q = args.hdim_v = head_size;
        args.mask_type = mask;
        args.window_size_left = -1;
        args.seqlen_q = args.seqlen_k = args.max_seqlen_q = args.max_seqlen_k = 384;
        args.batch = args.nhead_q = args.nhead_k = 1;
        args.workspace_alloc = [memory](std::size_t, bool) { return memory; };
        const float result = aiter::mha_bwd(args, {});
        if (hipDeviceSynchronize() != hipSuccess) return 1;
        std::printf("result %s %d %d %s\n", type, head_size, mask,
                    result < 0 ? "none" : "launched");
      }
    }
  }
}
