#include "data/balance.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/classes.hpp"

namespace ncfast {

double repeat_unit(const Samples& samples) {
  constexpr int most_repeats_of_lightest = 6;
  if (!samples.weighted() || samples.remote()) return 0;
  const Selection rows = samples.rows();
  double lightest = samples.weight(rows[0]);
  for (Index i = 1; i < rows.count; ++i) lightest = std::min(lightest, samples.weight(rows[i]));
  for (int repeats = 1; repeats <= most_repeats_of_lightest; ++repeats) {
    const auto whole = [&](Index i) {
      const double count = samples.weight(rows[i]) / (lightest / repeats);
      return count < 1e5 && std::abs(count - std::round(count)) < 1e-6 * count;
    };
    Index i = 0;
    while (i < rows.count && whole(i)) ++i;
    if (i == rows.count) return lightest / repeats;
  }
  return 0;
}

double weight_unit(const Samples& samples) {
  if (!samples.weighted() || samples.remote()) return 1;
  const double unit = repeat_unit(samples);
  return unit > 0 ? unit : samples.total_weight() / double(samples.size());
}

template <class T>
Samples balanced(const Dataset& data) {
  require(data.classes.size() > 0 && !data.classes.multilabel,
          "class_weight='balanced' needs one class label a row");
  const std::vector<double> sizes = class_weights(data);
  const double present = double(sizes.size()) - double(std::count(sizes.begin(), sizes.end(), 0.0));
  std::vector<T> weights(data.x.rows);
  const Selection rows = data.samples.rows();
  for (Index i = 0; i < rows.count; ++i)
    weights[rows[i]] = positive_as<T>(data.samples.weight(rows[i]) * data.samples.total_weight() /
                                      (present * sizes[data.code(rows[i])]));
  return data.samples.reweighted(Table::owning(std::move(weights)));
}

template Samples balanced<float>(const Dataset&);
template Samples balanced<double>(const Dataset&);

}  // namespace ncfast
