#include <set>

#include "cli/installation.hpp"
#include "cli/layout/expression.hpp"
#include "cli/workspace.hpp"

namespace tegel::cli {
namespace {

class LayoutCommand : public Workspace {
 protected:
  Finished layout(const Words& arguments) const {
    Words command{TEGEL_PROGRAM, "layout"};
    append(command, arguments);
    return call(command);
  }
};

std::string value_of(const std::string& expression) {
  try {
    const Evaluation evaluation = evaluate_layout(expression);
    return evaluation.number ? std::to_string(*evaluation.number) : to_string(evaluation.layout);
  } catch (const Refused& refusal) {
    return std::string("refused: ") + refusal.what();
  } catch (const Failure& failure) {
    return std::string("malformed: ") + failure.what();
  }
}

TEST(LayoutExpression, TakesLayoutsAsOthersPrintThem) {
  for (const char* spelling : {"(4,3):(1,10)", "(_4,_3):(_1,_10)", "((4, 3):(1, 10))", " ( 4 ,\t3 , )\r\n: (+1,10 ) ",
                               "\ufeff(4,\u00a03):(1,10)"}) {
    EXPECT_EQ(value_of(spelling), "(4,3):(1,10)") << spelling;
  }
  EXPECT_EQ(value_of("(4:_-1)"), "4:-1");
  EXPECT_EQ(value_of("((4):(\u22122))"), "(4):(-2)");
  EXPECT_EQ(value_of("(((2, 2), 3):((1, 6), 2))"), "((2,2),3):((1,6),2)");
  EXPECT_EQ(value_of("(4,(2,3))"), "(4,(2,3)):(1,(4,8))");
  EXPECT_EQ(value_of("Layout.row_major(4, 3)"), "(4,3):(3,1)");
  for (const char* spelling : {"Sw<3,3,3> o _0 o (_8,_64):(_64,_1)", "Sw<3,3,3>o row_major(8,64)",
                               "Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)"}) {
    EXPECT_EQ(value_of(spelling), "Sw<3,3,3> o 0 o (8,64):(64,1)") << spelling;
  }
  for (const std::string tiler : {"(2,3)", "<2,3>", "[2:1, 3]", "(_2:_1,_3:_1)", "by_mode(2, (3:1))"}) {
    EXPECT_EQ(value_of("zipped_divide(row_major(4,6), " + tiler + ")"), "((2,3),(2,2)):((6,1),(12,3))") << tiler;
  }
}

TEST(LayoutExpression, NestsCalls) {
  EXPECT_EQ(value_of("coalesce(composition(right_inverse(row_major(3,4)), row_major(3,4)))"), "12:1");
  EXPECT_EQ(value_of("complement(4:2, size(col_major(4,6)))"), "(2,3):(1,8)");
  EXPECT_EQ(value_of("complement(4:2)"), "2:1");
  EXPECT_EQ(value_of("cosize((4,3):(1,10))"), "24");
  EXPECT_EQ(value_of("flatten(nest(mode_of((4,(2,3)), 1), 5:0))"), "(2,3,5):(4,8,0)");
  EXPECT_EQ(value_of("tile_to_shape(row_major(2,2), 4, 2)"), "((2,2),(2,1)):((2,4),(1,8))");
  EXPECT_EQ(value_of("recast(Sw<3,3,3> o 16 o row_major(8,64), 16, 128)"), "Sw<3,0,3> o 2 o (8,8):(8,1)");
  EXPECT_EQ(value_of("compose((268435456,268435456):(268435456,1), (4,4):(1,268435456))"), "(4,4):(268435456,1)");
}

TEST(LayoutExpression, PointsAtWhatIsMalformed) {
  std::string many = "(1";
  for (int i = 0; i < 32; ++i) many += ",1";
  const std::pair<std::string, const char*> cases[] = {
      {"(4,3):(1,",
       "column 10: expected a number, '(' or an operation, but the expression ends\n  (4,3):(1,\n           ^"},
      {"(4,3):(1,10))", "column 13: expected the end, but found ')'"},
      {"(4,\u00a0\u00e93)", "column 5: expected a number"},
      {"(4 3):(1,10)", "column 4: expected ',' or ')'"},
      {"(4,3):(1,(2,5))", "column 7: the strides must be"},
      {"4.5:1", "column 2"},
      {"(4,-3):(1,4)", "column 1: this layout is negative"},
      {"4:99999999999999999999", "column 3: this number is beyond 2^56"},
      {"(4294967296,4294967296):(0,0)", "at most 2^56"},
      {"compost(4:1, 2:1)", "column 1: there is no operation 'compost'"},
      {"size(compose(4:1))", "column 6: compose takes 2 arguments, but has 1"},
      {"complement(4:1, 2:1)", "column 17: expected integers"},
      {"Sw<3,3,2> o 8:1", "Shift >= Bits"},
      {"coalesce(complement(2:0, 4)", "the expression ends"},
      {std::string(100, '('), "column 33: this is nested more than 32 deep"},
      {many + ")", "more than 32 leaves"},
      {std::string(5000, ' '), "at most 4096"}};
  for (const auto& [expression, words] : cases) {
    EXPECT_TRUE(holds(value_of(expression), "malformed: "));
    EXPECT_TRUE(holds(value_of(expression), words));
  }
}

TEST_F(LayoutCommand, PrintsTheResultAndAGrid) {
  EXPECT_EQ(layout({"compose((4,3):(1,10), (2,3):(3,4))"}).output,
            "(2,3):(3,10)\n"
            "     0  1  2\n"
            "  +---------\n"
            "0 |  0 10 20\n"
            "1 |  3 13 23\n");
  EXPECT_TRUE(holds(layout({"logical_divide(10:1, 4)"}).output, "note: this runs past the end"));
  EXPECT_TRUE(holds(layout({"(1000000,1000000)"}).output, "a grid shows at most"));
  EXPECT_TRUE(holds(layout({"(2,2):(64,2)", "--color", "bank", "--element-bytes", "2"}).output, "1 |  64 b0  66 b1"));
  EXPECT_TRUE(holds(layout({"(2,2):(3,0)", "--tile", "2,2"}).output, "1 |       .  T1 V0+"));
}

TEST_F(LayoutCommand, GivesTheKnownAnswers) {
  const auto offsets = [&](const char* expression) { return layout({expression, "--offsets"}).output; };
  EXPECT_EQ(offsets("compose((2,3):(1,2), (2,3):(3,1))"), "0 3 1 4 2 5\n");
  EXPECT_EQ(offsets("compose((4,3):(1,10), 2:3)"), "0 3\n");
  EXPECT_EQ(offsets("complement(4:1, 10)"), "0 4 8\n");
  EXPECT_EQ(offsets("Sw<1,0,1> o 4:1"), "0 1 3 2\n");
  EXPECT_EQ(offsets("(0,3):(1,1)"), "\n");
  const std::pair<const char*, const char*> refusals[] = {
      {"compose((4,3):(1,10), 4:3)", "inner mode 4:3 crosses the end of the outer mode 4:1"},
      {"compose((4,3):(1,10), 6:1)", "inner mode 6:1"},
      {"size(compose((6,2):(1,7), (3,2):(2,3)))", "inner modes 3:2 and 2:3"},
      {"complement((2,2):(1,3), 12)", "mode 2:3 is no multiple of where the mode 2:1 ends"},
      {"compose(2:4294967296, 2:4294967296)", "beyond 2^56"}};
  for (const auto& [expression, words] : refusals) {
    const Finished finished = layout({expression, "--offsets"});
    EXPECT_EQ(finished.status, 1) << expression;
    EXPECT_TRUE(holds(finished.output, words));
  }
}

TEST_F(LayoutCommand, DrawsOneColourForEachBank) {
  const auto colours = [&](const char* expression) {
    EXPECT_EQ(layout({expression, "--svg", awkward, "--color", "bank"}).status, 0);
    const std::string svg = read_file(awkward);
    std::set<std::string> found;
    for (const std::string_view line : split_lines(svg)) {
      if (line.starts_with("<rect x=")) found.emplace(line.substr(line.find("fill="), 14));
    }
    return found.size();
  };
  EXPECT_EQ(colours("32:32"), 1U);
  EXPECT_EQ(colours("32:33"), 32U);
  EXPECT_EQ(colours("Sw<3,2,3> o 32:32"), 8U);
  EXPECT_TRUE(holds(read_file(awkward), "<title>Sw&lt;3,2,3&gt; o 0 o 32:32</title>"));
}

TEST_F(LayoutCommand, RefusesWrongCalls) {
  EXPECT_TRUE(refused(layout({}), "no EXPR"));
  EXPECT_TRUE(refused(layout({"[2,3]"}), "expected a layout here"));
  EXPECT_TRUE(refused(layout({"(1000000,1000000)", "--offsets"}), "at most 16777216"));
  EXPECT_TRUE(refused(layout({"(1000,1000)", "--svg", "big.svg"}), "at most 16384"));
  EXPECT_FALSE(fs::exists("big.svg"));
  EXPECT_TRUE(refused(layout({"4:1", "--svg", "missing/a.svg"}), "cannot write"));
  EXPECT_TRUE(refused(layout({"(4,2)", "--tile", "2,2"}), "outside a tile of 2 by 2"));
  EXPECT_TRUE(refused(layout({"(4,2)", "--tile", "8"}), "give ROWS,COLS"));
}

// The manual gives the command of each picture.
TEST_F(LayoutCommand, DrewThePicturesInTheManual) {
  const fs::path docs = fs::path(installation::source_dir) / "docs";
  const std::string page = read_file(docs / "layouts.md");
  int pictures = 0;
  for (const std::string_view line : split_lines(page)) {
    if (!line.starts_with("tegel layout ") || line.find("--svg ") == std::string_view::npos) continue;
    Words words = split_words(line.substr(sizeof "tegel layout"));
    const fs::path kept = docs / "layouts" / words.back();
    ASSERT_EQ(layout(words).status, 0) << line;
    EXPECT_EQ(read_file(words.back()), read_file(kept)) << line;
    ++pictures;
  }
  EXPECT_GT(pictures, 0);
}

}  // namespace
}  // namespace tegel::cli
