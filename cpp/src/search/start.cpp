#include "search/start.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/bounded_sample.hpp"

namespace ncfast {

Index start_sample_size(Index prototypes, Index features) {
  constexpr Index most_cells = 1 << 21;
  return std::max(std::clamp<Index>(most_cells / features, 1000, 20000), 10 * prototypes);
}

template <class T>
StartSample<T> draw_start_sample(const Dataset& data, const Scaling& scaling, Index prototypes,
                                 Missing missing, Random& random) {
  const Index features = data.x.cols;
  const Dataset drawn = bounded_sample(data, start_sample_size(prototypes, features), random);
  const Index count = drawn.samples.size();
  StartSample<T> sample{
      {count, features}, Buffer<T>(padded<T>(count)), std::vector<double>(features)};
  const View<T> rows = sample.rows.view();
  const bool has_missing = gather(drawn.x, drawn.samples.rows(), scaling, rows, missing);

  std::vector<double> present(features);
  for (Index i = 0; i < count; ++i) {
    const double weight = drawn.samples.weight(drawn.samples.rows()[i]);
    for (Index j = 0; j < features; ++j) {
      if (std::isnan(rows(i, j))) continue;
      sample.weights[i] = T(weight);
      sample.mean[j] += weight * rows(i, j);
      present[j] += weight;
    }
  }
  for (Index j = 0; j < features; ++j)
    if (present[j] > 0) sample.mean[j] /= present[j];
  for (Index i = 0; has_missing && i < count; ++i)
    for (Index j = 0; j < features; ++j)
      if (std::isnan(rows(i, j))) rows(i, j) = T(sample.mean[j]);
  return sample;
}

template <class T>
Array<double> chosen_rows(const StartSample<T>& sample, const std::vector<Index>& chosen,
                          Index count) {
  Array<double> rows(count, sample.rows.cols());
  for (Index k = 0; k < count && !chosen.empty(); ++k)
    std::copy_n(sample.rows.row(chosen[k % length(chosen)]), rows.cols(), &rows(k, 0));
  return rows;
}

// The first to arrive in a race of exponential times.
template <class T>
Array<double> random_rows(const StartSample<T>& sample, Index count, Random& random) {
  std::vector<double> arrival(sample.rows.rows());
  std::vector<Index> order;
  for (Index i = 0; i < length(arrival); ++i) {
    if (sample.weights[i] == 0) continue;
    arrival[i] = -std::log(1 - random.uniform()) / sample.weights[i];
    order.push_back(i);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return arrival[a] < arrival[b]; });
  return chosen_rows(sample, order, count);
}

template Array<double> chosen_rows(const StartSample<float>&, const std::vector<Index>&, Index);
template Array<double> chosen_rows(const StartSample<double>&, const std::vector<Index>&, Index);
template Array<double> random_rows(const StartSample<float>&, Index, Random&);
template Array<double> random_rows(const StartSample<double>&, Index, Random&);
template StartSample<float> draw_start_sample(const Dataset&, const Scaling&, Index, Missing,
                                              Random&);
template StartSample<double> draw_start_sample(const Dataset&, const Scaling&, Index, Missing,
                                               Random&);

double mean_variance(const Moments& moments, const Scaling& scaling) {
  double sum = 0;
  for (Index j = 0; j < scaling.size(); ++j)
    sum += moments.variance[j] * scaling.inverse_scale()[j] * scaling.inverse_scale()[j];
  return sum / double(scaling.size());
}

Array<double> to_scaled(Array<double> raw, const Scaling& scaling) {
  for (Index k = 0; k < raw.rows(); ++k)
    for (Index j = 0; j < raw.cols(); ++j) raw(k, j) = scaling.apply(raw(k, j), j);
  return raw;
}

Array<double> to_raw(Array<double> scaled, const Scaling& scaling) {
  scaling.undo(scaled.view(), scaled.view());
  return scaled;
}

void require_room_for(double prototypes, Index features, std::string_view way_out) {
  constexpr double copies = 16;
  require_memory(copies * prototypes * double(padded<double>(features)) * sizeof(double),
                 join("a fit of ", prototypes, " prototypes"), way_out);
}

}  // namespace ncfast
