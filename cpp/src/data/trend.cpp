#include "data/trend.hpp"

#include <cmath>
#include <unordered_set>

#include "base/parallel.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

using Values = std::vector<double>;

constexpr Index most_targets = 8;
constexpr int backfitting_sweeps = 4;
constexpr double tail_start = 0.67;  // In deviations: a quarter of a normal column lies beyond.

// A weighted least-squares line.
struct Line {
  double weight = 0, mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;

  template <class Includes>
  Line(const Values& x, const Values& y, const Values& weights, Includes includes) {
    const Index rows = length(x);
    for (Index i = 0; i < rows; ++i) {
      const double w = includes(x[i]) ? weights[i] : 0;
      weight += w;
      mean_x += w * x[i];
      mean_y += w * y[i];
    }
    if (weight == 0) return;
    mean_x /= weight;
    mean_y /= weight;
    for (Index i = 0; i < rows; ++i) {
      const double w = includes(x[i]) ? weights[i] : 0, dx = x[i] - mean_x, dy = y[i] - mean_y;
      xx += w * dx * dx;
      xy += w * dx * dy;
      yy += w * dy * dy;
    }
  }
  Line(const Values& x, const Values& y, const Values& weights)
      : Line(x, y, weights, [](double) { return true; }) {}

  double slope() const { return xx > 0 ? xy / xx : 0; }
  double explained() const { return yy > 0 ? slope() * xy / yy : 0; }
  /// Whether Student's t of the slope passes `bar`, given the rows that a weight of 1 stands for.
  bool significant(double bar, double rows) const {
    return explained() * (rows * weight - 2) > bar * bar * (1 - explained());
  }
};

class Trends {
 public:
  Trends(const Dataset& sample, const std::vector<Column>& columns)
      : sample_(sample), rows_(sample.samples.rows()) {
    std::unordered_set<std::uint64_t> distinct;
    for (Index i = 0; i < rows_.count; ++i) {
      weights_.push_back(sample.samples.weight(rows_[i]) / sample.samples.total_weight());
      distinct.insert(row_hash(sample.x, rows_[i]));
    }
    count_ = double(distinct.size());
    for (Index j = 0; j < length(columns); ++j)
      if (columns[j].clip.bounded() && !columns[j].clip.pinned())
        inputs_.push_back({j, columns[j].clip, columns[j].typical, 0});
  }

  // Each column is judged on what the straight-line effects of the others leave of the target.
  void free(Index target, const Moments& moments, std::vector<Column>& columns) {
    Values residual(rows_.count);
    for (Index i = 0; i < rows_.count; ++i) residual[i] = sample_.y.at(rows_[i], target);
    for (Input& input : inputs_) input.slope = 0;
    const bool determined = 2 * double(inputs_.size()) < count_;
    for (int sweep = 0; sweep < backfitting_sweeps && determined; ++sweep)
      for (Input& input : inputs_) {
        const Values x = read(input, input.clip);
        const double step = Line(x, residual, weights_).slope();
        input.slope += step;
        for (Index i = 0; i < rows_.count; ++i) residual[i] -= step * x[i];
      }

    for (const Input& input : inputs_) {
      const Values x = read(input, input.clip);
      Values y = residual;
      for (Index i = 0; i < rows_.count; ++i) y[i] += input.slope * x[i];
      const Index j = input.feature;
      const Clip clip = input.clip, open;
      if (continues(x, y, -1) &&
          (moments.low[j] >= clip.low || on_trend(input, {open.low, clip.high, clip.margin}, x, y)))
        columns[j].clip.low = open.low;
      if (continues(x, y, 1) && (moments.high[j] <= clip.high ||
                                 on_trend(input, {clip.low, open.high, clip.margin}, x, y)))
        columns[j].clip.high = open.high;
    }
  }

 private:
  struct Input {
    Index feature;
    Clip clip;
    double typical, slope;
  };

  Values read(const Input& input, const Clip& clip) const {
    check_interrupt();
    Values x(rows_.count);
    for (Index i = 0; i < rows_.count; ++i) {
      const double cell = sample_.x.at(rows_[i], input.feature);
      x[i] = std::isnan(cell) ? 0 : clip(cell) - input.typical;
    }
    return x;
  }

  // The tail on one `side` has a clear slope of its own, or keeps up that of the whole column.
  bool continues(const Values& x, const Values& y, double side) const {
    const Line whole(x, y, weights_);
    const double start = tail_start * std::sqrt(whole.xx);
    const Line tail(x, y, weights_, [&](double at) { return side * (at - whole.mean_x) > start; });
    if (tail.xx == 0) return whole.significant(3, count_);
    return tail.significant(4, count_) ||
           (whole.significant(3, count_) && tail.slope() / whole.slope() > 0.4);
  }

  bool on_trend(const Input& input, const Clip& freed, const Values& x, const Values& y) const {
    return Line(read(input, freed), y, weights_).explained() > Line(x, y, weights_).explained();
  }

  const Dataset& sample_;
  const Selection rows_;
  Values weights_;
  double count_;  // Of different rows, which neither repeats nor the unit of the weights change.
  std::vector<Input> inputs_;
};

}  // namespace

void free_trends(const Dataset& sample, const Moments& moments, std::vector<Column>& columns) {
  Trends trends(sample, columns);
  for (Index target = 0; target < std::min(sample.y.cols, most_targets); ++target)
    trends.free(target, moments, columns);
}

}  // namespace ncfast
