#pragma once

#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/sliding/plane_kernels.hpp"

// Convolution with many output channels, as a matrix product on the CPU.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate slide_products{"SlideProducts", 3, 0, "tegel/ops/sliding/product_kernel.hpp"};

/// A block's tile: places in the output planes of all images along x, and a group's channels along y. z counts groups.
struct ProductTile {
  static constexpr int places = 192;
  static constexpr int channels = 256;
  static constexpr int depth = 192;
};

/// Gathers a slice of the filter and of the inputs under it, and multiplies the two. Channels vary fastest in a slice.
template <class T, class Out, class Filter, class Epilogue = NoState>
struct SlideProducts {
  static constexpr KernelId id = slide_products(dtype_of<T>, dtype_of<Out>, dtype_of<Filter>);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
  static constexpr int places = ProductTile::places;
  static constexpr int channels = ProductTile::channels;
  static constexpr int depth = ProductTile::depth;
  Epilogue epilogue;

  TEGEL_FN void operator()(Block<warp_size> blk, const Sliding& work) const {
    const Index plane = work.out.shape[1] * work.out.shape[2];
    const Index width = tegel::min(work.images.count() * plane - blk.index.x * places, places);
    const Index height = tegel::min(work.outputs - blk.index.y * channels, channels);
    const Index first_output = blk.index.z * work.outputs + blk.index.y * channels;
    const T* const in = static_cast<const T*>(work.in.data) + blk.index.z * work.inputs * work.in.strides[0];
    const auto filter = work.filter.as<Tensor<const Filter, Strided<dyn, dyn, dyn, dyn>>>();
    Place at[places];
    for (Index p = 0; p < width; ++p) {
      const Index number = blk.index.x * places + p;
      at[p] = {work.images.offsets(number / plane), number % plane / work.out.shape[2], number % work.out.shape[2]};
    }

    Fragment<float, channels, places, warp_size> sums{};
    alignas(64) float weights[channels][depth];
    alignas(64) float inputs[depth][places];
    Index taps[depth];
    Index filled = 0;
    const auto multiply = [&] {
      for (Index k = 0; k < height; ++k) {
        const Filter* const from = &filter(first_output + k, 0, 0, 0);
        for (Index d = 0; d < filled; ++d) weights[k][d] = static_cast<float>(from[taps[d]]);
      }
      mma(blk, slice(view(weights[0], channels, depth), Range(0, height), Range(0, filled)),
          slice(view(inputs[0], depth, places), Range(0, filled), Range(0, width)), sums);
      filled = 0;
    };
    for (int i = 0; i < work.rows.size; ++i) {
      for (int j = 0; j < work.cols.size; ++j) {
        const Sources sources(work, at, width, i, j);
        for (Index c = 0; c < work.inputs; ++c) {
          sources.gather(in + c * work.in.strides[0], inputs[filled]);
          taps[filled++] = filter.layout()(0, c, i, j);
          if (filled == depth) multiply();
        }
      }
    }
    if (filled > 0) multiply();

    static_assert(depth == places);
    auto& results = weights;
    tegel::copy(blk, sums, tile<channels, places>(view(results[0], height, places), 0, 0));
    Index targets[places];
    for (Index p = 0; p < width; ++p)
      targets[p] = at[p].starts[1] + at[p].row * work.out.strides[1] + at[p].col * work.out.strides[2];
    for (Index k = 0; k < height; ++k) {
      Out* const out = static_cast<Out*>(work.out.data) + (first_output + k) * work.out.strides[0];
      for (Index p = 0; p < width; ++p)
        out[targets[p]] = static_cast<Out>(finished_at(epilogue, results[k][p], (blk.index.x * places + p) / plane,
                                                       first_output + k, at[p].row, at[p].col));
    }
  }

 private:
  struct Place {
    /// Of its image, in the input and the output.
    Coord<2> starts;
    Index row;
    Index col;
  };

  /// What lies under place (i, j) of each window, as stretches that are neighbours in the tile and in memory.
  class Sources {
   public:
    TEGEL_FN Sources(const Sliding& work, const Place* at, Index width, int i, int j)
        : width_(width), step_(work.cols.stride * work.in.strides[2]) {
      for (Index p = 0; p < width; ++p) {
        const Index row = work.rows.source(at[p].row, i);
        const Index col = work.cols.source(at[p].col, j);
        if (row < 0 || row >= work.in.shape[1] || col < 0 || col >= work.in.shape[2]) continue;
        const Index offset = at[p].starts[0] + row * work.in.strides[1] + col * work.in.strides[2];
        Stretch* const last = count_ > 0 ? &stretches_[count_ - 1] : nullptr;
        if (last != nullptr && last->first + last->length == p && last->offset + last->length * step_ == offset) {
          ++last->length;
        } else {
          stretches_[count_++] = {p, 1, offset};
        }
      }
    }

    TEGEL_FN void gather(const T* channel, float* to) const {
      for (Index p = 0; p < width_; ++p) to[p] = 0;
      with_step(step_, [&](auto apart) {
        for (int s = 0; s < count_; ++s) {
          const Stretch part = stretches_[s];
          for (Index e = 0; e < part.length; ++e)
            to[part.first + e] = static_cast<float>(channel[part.offset + e * apart]);
        }
      });
    }

   private:
    struct Stretch {
      Index first;
      Index length;
      Index offset;
    };

    Index width_;
    Index step_;
    int count_ = 0;
    Stretch stretches_[places];
  };
};

}  // namespace TEGEL_NAMESPACE::ops::detail
