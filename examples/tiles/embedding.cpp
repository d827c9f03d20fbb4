// An embedding and its gradient. Tokens repeat, so the gradient's rows are added atomically. A token of -1 is padding.
// `tegel run embedding.cpp -- 16384` also times the gradient of that many tokens.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

TEGEL_FN void embed(Block<128> blk, Matrix<const float> table, Span<const int> tokens, Matrix<float> out) {
  copy(blk, gather_rows<256>(blk, table, tile<4>(tokens, blk.index.y), blk.index.x), tile<4, 256>(out, blk.index));
}

TEGEL_FN void embedding_gradient(Block<128> blk, Matrix<const float> d_out, Span<const int> tokens,
                                 Matrix<float> d_table) {
  const auto rows = load(blk, tile<4, 256>(d_out, blk.index), fill(0));
  atomic_add_rows(blk, rows, d_table, tile<4>(tokens, blk.index.y), blk.index.x);
}

std::vector<int> sample(Index count, int words) {
  std::vector<int> tokens(count);
  for (Index i = 0; i < count; ++i) tokens[i] = static_cast<int>(Philox{}.words(i).x % (words + 1)) - 1;
  return tokens;
}

/// Embeds some tokens, and takes the result for its own gradient.
bool is_right(Queue& q, Index count, int words, Index width) {
  const std::vector<int> chosen = sample(count, words);
  std::vector<float> weights(words * width), expected(weights.size());
  for (Index i = 0; i < words * width; ++i) weights[i] = static_cast<float>(i);
  for (const int token : chosen) {
    for (Index f = 0; f < width && token >= 0; ++f) expected[token * width + f] += weights[token * width + f];
  }
  const auto tokens = q.upload(chosen);
  auto out = q.allocate<float>(count, width);
  auto d_table = q.upload(std::vector<float>(weights.size()), words, width);
  q.launch<embed>(Grid::tiles<4, 256>(out.shape()), q.upload(weights, words, width), tokens, out);
  q.launch<embedding_gradient>(Grid::tiles<4, 256>(out.shape()), out, tokens, d_table);
  const Comparison result = compare(q, d_table, expected);
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index count) {
  const auto tokens = q.upload(sample(count, 50257));
  const auto d_out = q.upload(std::vector<float>(count * 768, 1), count, 768);
  auto d_table = q.upload(std::vector<float>(Index{50257} * 768), 50257, 768);
  const auto work = [&] { q.launch<embedding_gradient>(Grid::tiles<4, 256>(d_out.shape()), d_out, tokens, d_table); };
  work();
  print(4e-6 * static_cast<double>(d_out.size()) / q.time(work), "GB/s of gradients");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 23, 5, 259) && is_right(q, 10, 3, 264) ? 0 : 1;
}
