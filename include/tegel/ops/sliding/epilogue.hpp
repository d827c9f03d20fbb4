#pragma once

#include "tegel/plan/kit.hpp"

// How every kernel of a convolution applies the caller's epilogue.
namespace TEGEL_NAMESPACE::ops::detail {

template <class F>
struct ChannelEpilogue {
  F f;
  Index groups;
  /// The output channels of a group, and the output's rows and columns.
  Index outputs, rows, cols;

  template <class W>
  TEGEL_FN W at(W sum, [[maybe_unused]] Index image, [[maybe_unused]] Index channel, [[maybe_unused]] Index row,
                [[maybe_unused]] Index col) const {
    if constexpr (requires { f(sum, image, channel, row, col); }) {
      return f(sum, image, channel, row, col);
    } else if constexpr (requires { f(sum, channel); }) {
      return f(sum, channel);
    } else {
      static_assert(
          requires { f(sum); },
          "a convolution's epilogue takes (sum), (sum, channel) or (sum, image, channel, row, col)");
      return f(sum);
    }
  }

  /// As the epilogue of a product whose batches count images and then groups, and whose rows count pixels from there
  /// on.
  TEGEL_FN float operator()(float sum, Index batch, Index pixel, Index col) const {
    return at(sum, batch / groups + pixel / (rows * cols), groups == 1 ? col : batch % groups * outputs + col,
              pixel / cols % rows, pixel % cols);
  }
};

template <class Epilogue, class W, class... Place>
TEGEL_FN W finished_at([[maybe_unused]] const Epilogue& epilogue, W sum, [[maybe_unused]] Place... place) {
  if constexpr (!std::is_same_v<Epilogue, NoState>) sum = epilogue.at(sum, place...);
  return sum;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
