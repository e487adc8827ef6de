// What prototype models start from: a bounded sample of the data, or prototypes in other units.
#pragma once

#include <ncfast/scaling.hpp>
#include <vector>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "data/moments.hpp"
#include "io/fields.hpp"
#include "search/nearest.hpp"

namespace ncfast {

/// Scaled rows with NaN set to the mean. A row that was all NaN has weight zero.
template <class T>
struct StartSample {
  PaddedMatrix<T> rows;
  Buffer<T> weights;  ///< Padded with zeros.
  std::vector<double> mean;
};

/// How many rows are enough to place this many prototypes.
Index start_sample_size(Index prototypes, Index features);

template <class T>
StartSample<T> draw_start_sample(const Dataset& data, const Scaling& scaling, Index prototypes,
                                 Missing missing, Random& random);

/// `count` rows (count, features) of the sample, drawn by weight. None repeats until all are used.
template <class T>
Array<double> random_rows(const StartSample<T>& sample, Index count, Random& random);

/// `count` rows (count, features), taken from the `chosen` ones in turn; zeros if there are none.
template <class T>
Array<double> chosen_rows(const StartSample<T>& sample, const std::vector<Index>& chosen,
                          Index count);

/// The mean variance of a scaled feature.
double mean_variance(const Moments& moments, const Scaling& scaling);

/// Prototypes (rows) from raw units to scaled ones, and back.
Array<double> to_scaled(Array<double> raw, const Scaling& scaling);
Array<double> to_raw(Array<double> scaled, const Scaling& scaling);

/// The same prototypes, under another scaling.
template <class T>
Codebook<T> rescaled(const Codebook<T>& codebook, const Rescaling& change) {
  return Codebook<T>(to_scaled(to_raw(codebook.values(), change.from), change.to),
                     codebook.metric());
}

/// The codebook that a record holds as the array `name`.
template <class T>
Codebook<T> read_codebook(const Record& record, std::string_view name, Index features,
                          Metric metric = Metric::euclidean) {
  Array<double> values = record.array<double>(name, {Record::any, features});
  require(values.rows() > 0 && double(values.rows()) <= size_bounds.high, "'", name, "' has ",
          values.rows(), " rows");
  return Codebook<T>(std::move(values), metric);
}

/// Refuses a number of prototypes whose sums and copies would not fit in memory.
void require_room_for(double prototypes, Index features, std::string_view way_out);

}  // namespace ncfast
