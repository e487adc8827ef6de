#include "data/balance.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/classes.hpp"

namespace ncfast {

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
