// Orders and splits of rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "data/row_order.hpp"
#include "data/rows.hpp"
#include "data/split.hpp"

namespace ncfast {
namespace {

RowIds deal(const Samples& samples, Index features, Index batch, Random& random) {
  RowOrder order(samples, features, true, random);
  RowIds dealt, promised;
  for (Selection rows; (rows = order.take(batch)).count > 0;) {
    EXPECT_TRUE(dealt.empty() || promised == RowIds(rows.ids, rows.ids + rows.count));
    dealt.insert(dealt.end(), rows.ids, rows.ids + rows.count);
    promised.assign(order.coming().ids, order.coming().ids + order.coming().count);
  }
  return dealt;
}

TEST(RowOrder, DealsEachSampleOnceAndAnewInEachPass) {
  Random random(1);
  for (const Index count : {37, 2049, 10'007, 65'536})
    for (const Index features : {1, 700, 100'000})
      for (const Index batch : {1, 100, 5000}) {
        RowIds odd(count);
        for (Index i = 0; i < count; ++i) odd[i] = RowId(2 * i + 1);
        const Samples samples = Samples(2 * count).subset(odd);
        RowIds dealt = deal(samples, features, batch, random);
        EXPECT_NE(dealt, deal(samples, features, batch, random));
        std::sort(dealt.begin(), dealt.end());
        ASSERT_EQ(dealt, odd);
      }
}

// With ten sorted classes, a batch's count of one class varies as a binomial's: by 100 * 0.1 * 0.9.
TEST(RowOrder, MixesSortedRowsAsAWholeShuffleDoes) {
  Random random(2);
  const RowIds dealt = deal(Samples(200'000), 1000, 100, random);
  double squares = 0;
  for (std::size_t first = 0; first < dealt.size(); first += 100) {
    int counts[10] = {};
    for (int i = 0; i < 100; ++i) ++counts[dealt[first + i] / 20'000];
    for (const int count : counts) squares += (count - 10) * (count - 10);
  }
  EXPECT_NEAR(squares / 20'000, 9, 0.7);
}

TEST(Split, HoldsOutEachRowOfAClassAsOften) {
  const std::vector<int> codes{0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0};
  Dataset data{codes, codes, Samples(12), {}, {}};
  data.classes.values = {0, 1};
  std::vector<int> held(12);
  for (int seed = 0; seed < 4000; ++seed) {
    const Split split = split_samples(data, 0.25, seed);
    ASSERT_EQ(split.training.size(), 9);
    int ones = 0;
    for (const RowId row : list_rows(split.validation)) ++held[row], ones += codes[row];
    ASSERT_EQ(ones, 1);
  }
  for (const int times : held) EXPECT_NEAR(times, 1000, 110);
}

}  // namespace
}  // namespace ncfast
