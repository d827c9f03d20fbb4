#include "tegel/tegel.hpp"

using namespace tegel;

struct ScoreAlone {
  TEGEL_FN bool sees(Index query, Index key) const { return key <= query; }
  TEGEL_FN float operator()(float score) const { return score / 2; }
};

struct MutableMask {
  Index window;
  TEGEL_FN bool sees(Index query, Index key) { return query - key < window; }
  TEGEL_FN float operator()(float score, Index, Index, Index, Index) const { return score / 2; }
};

void use(Queue& q, [[maybe_unused]] Matrix<const float> x, [[maybe_unused]] Matrix<float> out) {
  q.wait();
#ifdef CASE_score_alone  // error: attention needs operator()(score, batch, head, query, key) const
  ops::attention(q, x, x, x, out, {}, {}, ScoreAlone{});
#endif
#ifdef CASE_mutable_mask  // error: attention needs sees(query, key) const
  ops::attention(q, x, x, x, out, {}, {}, MutableMask{8});
#endif
}
