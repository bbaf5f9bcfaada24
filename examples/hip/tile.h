#ifndef EXAMPLES_HIP_TILE_H_
#define EXAMPLES_HIP_TILE_H_

constexpr unsigned kTile = 128;

#endif  // EXAMPLES_HIP_TILE_H_
