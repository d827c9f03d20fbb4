#pragma once

#include "tegel/ops/attention/softmax.hpp"
#include "tegel/ops/segments/segments.hpp"

// Which keys a query sees, and with what scores, for the tile kernels of attention and its gradient.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr float log2_e = 1.44269504F;

/// The queries or the keys of all sequences. No tile crosses a page; without pages, each tile is one.
struct AttentionSide {
  Segments sequences;
  Divisor page, tiles_a_page;

  TEGEL_FN int start_of(Index tile) const {
    auto number = static_cast<unsigned>(tile);
    const unsigned part = tiles_a_page.take(number);
    return static_cast<int>(number * page.value + part * sequences.tile);
  }

  /// How many positions a tile has in a sequence of this length.
  TEGEL_FN int count_of(Index tile, int length) const {
    auto number = static_cast<unsigned>(tile);
    const auto in_page = static_cast<int>(page.value - tiles_a_page.take(number) * sequences.tile);
    return tegel::min(tegel::min(in_page, sequences.tile), length - start_of(tile));
  }

  TEGEL_FN int tile_at(Index position) const {
    auto number = static_cast<unsigned>(position);
    const unsigned rest = page.take(number);
    return static_cast<int>(number * tiles_a_page.value + rest / sequences.tile);
  }
};

struct AttentionJob {
  AttentionSide queries, keys;
  float scale;
  /// How far before and after its own position a query sees.
  int before, after;
  bool bottom_right;
  /// Whether a tile's rows are the heads of a group, each with one query.
  bool rows_are_heads;
  /// The query's heads that share one of keys, and one of values; and whether each input has batches of its own.
  Divisor key_group, value_group;
  bool has_batches[3];
  Integers pages;
  Untyped<4> bias;
  Dtype bias_dtype;
  /// Null, or for each tile and head the number of the other side's tiles that it meets, and then their numbers.
  Untyped<3> lists;
};

template <class F>
concept SeesByPosition = requires(const F& f, Index i) {
  f.sees(i, i);
};
template <class F>
concept Masks = SeesByPosition<F> || requires(const F& f, Index i) {
  f.sees(i, i, i, i);
};
template <class F>
concept ChangesScores = requires(const F& f, float score, Index i) {
  f(score, i, i, i, i);
};

/// The tiles of the other side that a block takes, in turn.
struct TileWalk {
  const int* list;
  int first, count;

  TEGEL_FN int operator()(Index step) const { return list != nullptr ? list[step] : first + static_cast<int>(step); }
};

/// One head of one sequence, from a tile of its queries or, `FromKeys`, of its keys.
template <class F, bool FromKeys = false>
class Sight {
 public:
  TEGEL_FN Sight(const AttentionJob& job, const F& f, Index slot) : job_(job), f_(f), slot_(slot) {
    const Coord<2> at = own().sequences.locate(slot);
    batch = at[0];
    queries = job.queries.sequences[batch];
    keys = job.keys.sequences[batch];
    const Index rest = (FromKeys ? keys : queries).count - at[1] * own().sequences.tile;
    count = static_cast<int>(tegel::clamp(rest, 0, own().sequences.tile));
    tile = count > 0 ? static_cast<int>(at[1]) : 0;
    start = tile * own().sequences.tile;
    const Index offset = job.bottom_right ? keys.count - (job.rows_are_heads ? 1 : queries.count) : 0;
    least_ = static_cast<int>(tegel::max(offset - job.before, -(1 << 30)));
    most_ = static_cast<int>(tegel::min(offset + job.after, 1 << 30));
  }

  Index batch;
  Segment queries, keys;
  /// The block's own tile, its first position, and how many it has.
  int tile, start, count;

  TEGEL_FN const AttentionSide& other() const { return FromKeys ? job_.queries : job_.keys; }
  TEGEL_FN int other_count(Index number) const { return other().count_of(number, (FromKeys ? queries : keys).count); }

  /// The tiles within the window and the lengths.
  TEGEL_FN TileWalk within_reach() const {
    const Index last = job_.rows_are_heads ? 0 : start + count - 1;
    const Index low = tegel::max(FromKeys ? Index{start} - most_ : Index{position_of(start)} + least_, 0);
    const Index high = tegel::min(FromKeys ? last - least_ : last + most_, (FromKeys ? queries : keys).count - 1);
    if (count == 0 || high < low) return {nullptr, 0, 0};
    return {nullptr, other().tile_at(low), other().tile_at(high) + 1 - other().tile_at(low)};
  }

  TEGEL_FN int* list_of(Index head) const {
    return static_cast<int*>(job_.lists.data) + (slot_ * job_.lists.strides[0] + head * job_.lists.strides[1]);
  }

  TEGEL_FN TileWalk walk(Index head) const {
    if constexpr (Masks<F>) return {list_of(head) + 1, 0, *list_of(head)};
    return within_reach();
  }

  /// The rows of a tile of queries, for a tensor like the query.
  TEGEL_FN TileRows<4> query_rows(Index head, Index number) const {
    const int first = static_cast<int>(number) * job_.queries.sequences.tile;
    return {Coord<4>(job_.has_batches[0] ? batch : 0, head, queries.first + first, 0), queries.count - first};
  }

  /// The same for keys, which are input 1, and values.
  TEGEL_FN TileRows<4> key_rows(int input, Index head, Index number) const {
    Coord<4> first(job_.has_batches[input] ? batch : 0, head, job_.keys.start_of(number), 0);
    if (job_.pages.all.data != nullptr) {
      auto page = static_cast<unsigned>(first[2]);
      first[2] = job_.keys.page.take(page);
      first[0] = job_.pages(batch, page);
    }
    first[2] += keys.first;
    return {first, job_.keys.count_of(number, keys.count)};
  }

  /// The sequence's part of a tensor with the axes (batch, head, position), and perhaps features, on this side or the
  /// other.
  template <class T, int Rank>
  TEGEL_FN auto part_of(const Untyped<Rank>& all, Index head, bool of_keys = FromKeys) const {
    const Segment& mine = of_keys ? keys : queries;
    Untyped<Rank - 2> part{all.data, {}, {}};
    unroll<Rank - 2>(
        [&](auto i) { part.shape[i] = i == 0 ? mine.count : all.shape[2 + i], part.strides[i] = all.strides[2 + i]; });
    const Index offset =
        (job_.has_batches[0] ? batch : 0) * all.strides[0] + head * all.strides[1] + mine.first * all.strides[2];
    return part.template as<Tensor<T, std::conditional_t<Rank == 3, Strided<dyn>, Strided<dyn, dyn>>>>(offset);
  }

  /// For a row of the block's tile and a column of the other side's tile that starts at `first`, both within their
  /// counts.
  TEGEL_FN bool sees(Index head, int row, int first, int col) const {
    const int query = FromKeys ? first + col : position_of(start + row);
    const int key = FromKeys ? start + row : first + col;
    if (key - query < least_ || key - query > most_) return false;
    if constexpr (SeesByPosition<F>) {
      return f_.sees(Index{query}, Index{key});
    } else if constexpr (Masks<F>) {
      return f_.sees(batch, head, Index{query}, Index{key});
    } else {
      return true;
    }
  }

  /// Turns products into scores times log2(e), with -inf for keys that are not seen.
  template <bool MayHaveBias, class T, Scope S, class Scores>
  TEGEL_FN void score(const S& blk, Scores& products, Index head, Index number) const {
    const int first = other().start_of(number);
    const int cols = other_count(number);
    const int low = FromKeys ? start - first - (cols - 1) : first - position_of(start + count - 1);
    const int high = FromKeys ? start + count - 1 - first : first + cols - 1 - position_of(start);
    const bool has_bias = MayHaveBias && job_.bias.data != nullptr;
    if (!Masks<F> && !ChangesScores<F> && !has_bias && cols == Scores::cols && low >= least_ && high <= most_) {
      products *= job_.scale * log2_e;
      return;
    }
    for_each(blk, products, [&](float& x, int row, int col) {
      float score = -NumericLimits<float>::infinity();
      if (row < count && col < cols && sees(head, row, first, col)) {
        const Coord<2> at = pair_of(row, first + col);
        score = biased<MayHaveBias, T>(x, head, at);
        if constexpr (ChangesScores<F>) {
          if (score != -NumericLimits<float>::infinity()) score = f_(score, batch, head, at[0], at[1]);
        }
      }
      x = score * log2_e;
    });
  }

  /// Takes the gradient of the scores back through the function that changed them.
  template <bool MayHaveBias, class T, Scope S, class Scores>
  TEGEL_FN void unchange(const S& blk, Scores& gradient, const Scores& products, Index head, Index number) const {
    const int first = other().start_of(number);
    const int cols = other_count(number);
    for_each(blk, gradient, products, [&](float& g, const float& x, int row, int col) {
      const Coord<2> at = pair_of(row, first + col);
      if (row < count && col < cols && g != 0)
        g *= f_.derivative(biased<MayHaveBias, T>(x, head, at), batch, head, at[0], at[1]);
    });
  }

 private:
  TEGEL_FN const AttentionSide& own() const { return FromKeys ? job_.keys : job_.queries; }
  TEGEL_FN int position_of(int row) const { return job_.rows_are_heads ? 0 : row; }
  TEGEL_FN Coord<2> pair_of(int row, int across) const {
    return FromKeys ? Coord<2>(across, start + row) : Coord<2>(start + row, across);
  }

  template <bool MayHaveBias, class T>
  TEGEL_FN float biased(float product, [[maybe_unused]] Index head, [[maybe_unused]] const Coord<2>& at) const {
    const float score = product * job_.scale;
    if (!MayHaveBias || job_.bias.data == nullptr) return score;
    const Coord<4>& strides = job_.bias.strides;
    const Index i = batch * strides[0] + head * strides[1] + at[0] * strides[2] + at[1] * strides[3];
    const void* const data = job_.bias.data;
    if (job_.bias_dtype == Dtype::boolean)
      return static_cast<const bool*>(data)[i] ? score : -NumericLimits<float>::infinity();
    return score + (job_.bias_dtype == Dtype::f32 ? static_cast<const float*>(data)[i]
                                                  : static_cast<float>(static_cast<const T*>(data)[i]));
  }

  const AttentionJob& job_;
  const F& f_;
  Index slot_;
  /// The bounds on a key's position less a query's.
  int least_, most_;
};

inline constexpr KernelTemplate list_tiles{"ListTiles", 0, 1};

/// Finds the tiles in which a caller's mask leaves something.
template <bool FromKeys, class F>
struct ListTiles {
  static constexpr KernelId id = list_tiles(FromKeys);
  static constexpr int threads = 128;
  static constexpr LaunchOptions options{threads};
  F f;

  TEGEL_FN void operator()(Thread t, const AttentionJob& job) const {
    const Sight<F, FromKeys> sight(job, f, t.block.x);
    const TileWalk all = sight.within_reach();
    int* const list = sight.list_of(t.block.y);
    int kept = 0;
    for (int number = all.first; number < all.first + all.count; ++number) {
      const int cols = sight.other_count(number);
      bool any = false;
      for (int i = t.local.x; !any && i < sight.count * cols; i += threads)
        any = sight.sees(t.block.y, i / cols, sight.other().start_of(number), i % cols);
      if (block_reduce(t, int{any}) == 0) continue;
      ++kept;
      if (t.local.x == 0) list[kept] = number;
    }
    if (t.local.x == 0) list[0] = kept;
  }
};

inline constexpr KernelTemplate check_pages{"CheckPages", 0, 0, "tegel/ops/attention/sight.hpp"};

/// y counts sequences, and x their pages. A tile outside the pool is zeros, so nothing else depends on this.
struct CheckPages {
  static constexpr KernelId id = check_pages();
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const AttentionJob& job, Index pool) const {
    if (t.global.x * job.keys.page.value >= job.keys.sequences[t.global.y].count) return;
    require_page(t, t.global.y, t.global.x, job.pages(t.global.y, t.global.x), pool);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
