#include "models/lvq/lvq_state.hpp"

#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/linalg.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// Omega's columns can be rotated, and all scaled, without changing any winner.
template <class T>
PaddedMatrix<T> principal_axes(View<const T> omega, double unit) {
  const PaddedMatrix<double> exact(omega);
  PaddedMatrix<double> gram(omega.cols, omega.cols), axes(omega.rows, omega.cols);
  add_gram(exact.view(), gram.view());
  const double trace = map(gram).trace();
  require(trace > 0, "'omega' must not be all zeros");
  // Directions that training left alone are tied. A slight tilt, not rounding, picks their axes.
  const double tilt = 1e-6 * trace / double(omega.cols);
  for (Index k = 0; k < omega.cols; ++k) gram(k, k) += tilt * double(omega.cols - k);
  const SymmetricEigen eigen = symmetric_eigen(gram.view());
  Product<double>(exact.view(), eigen.vectors.view(), axes.view())
      .transpose_b()
      .times(unit * std::sqrt(double(omega.rows) / trace))
      .run();
  return PaddedMatrix<T>(axes.view());
}

struct Derivatives {
  double slope = 0, curvature = 0;
};

// Of a row's cross-entropy, by the log of the sharpness. As in Platt's scaling, the target leaves a
// share of `doubt` to the best other class, which keeps the sharpness finite for separable classes.
Derivatives row_derivatives(const double* remoteness, Index classes, int code, double sharpness,
                            double doubt) {
  const double nearest = *std::min_element(remoteness, remoteness + classes);
  double sum = 0, mean = 0, square = 0, rival = INFINITY;
  for (Index c = 0; c < classes; ++c) {
    const double energy = sharpness * (remoteness[c] - nearest);
    if (c != code) rival = std::min(rival, energy);
    if (!(energy < 20)) continue;
    const double odds = std::exp(-energy);
    sum += odds;
    mean += odds * energy;
    square += odds * energy * energy;
  }
  const double target = (1 - doubt) * sharpness * (remoteness[code] - nearest) + doubt * rival;
  if (!std::isfinite(target)) return {};
  mean /= sum;
  return {target - mean, square / sum - mean * mean};
}

}  // namespace

template <class T>
Layout<T> LvqState<T>::build(Index features, Index rank) {
  codes.clear();
  members.clear();
  for (Index c = 0; c < length(counts); ++c) {
    members.push_back({length(codes), counts[c]});
    codes.resize(members.back().end(), int(c));
  }
  Layout<T> layout;
  prototypes = layout.add("prototypes", length(codes), features, false);
  omega = rule == LvqRule::gmlvq ? layout.add("omega", features, rank, false) : Segment();
  rates = rule == LvqRule::olvq1 ? layout.add("rates", 1, length(codes), false) : Segment();
  return layout;
}

template <class T>
void LvqState<T>::set_frame(const Scaling& input) {
  std::vector<double> scale = input.scale();
  for (double& size : scale) size *= unit;
  frame = Scaling(input.mean(), std::move(scale));
}

template <class T>
void LvqState<T>::prepare() {
  metric = metric_for(parameters.data());
  if (metric.euclidean()) codebook = Codebook<T>(Array<double>(parameters[prototypes]));
}

template <class T>
void LvqState<T>::find_axes() {
  if (omega.cols > 0) axes = principal_axes<T>(parameters[omega], unit);
}

template <class T>
void LvqState<T>::class_distances(View<const T> rows, View<T> out, Workspace& scratch) const {
  for (Index i = 0; i < out.rows; ++i) std::fill_n(out.row(i), out.cols, T(NAN));
  metric.each_row(rows, scratch, [&](Index i, const T* distances) {
    const T present = T(count_present(rows.row(i), rows.cols)) / T(rows.cols);
    for (Index c = 0; c < out.cols; ++c) {
      T nearest = INFINITY;
      for (Index k = members[c].first; k < members[c].end(); ++k)
        nearest = std::min(nearest, distances[k]);
      out(i, c) = present * nearest;
    }
  });
}

template <class T>
double LvqState<T>::error_rate(const T* values, const Dataset& data) const {
  const LvqMetric<T> trial = metric_for(values);
  const auto add_errors = [&](Range block, double* sum, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    trial.each_row(gather<T>(data.x, rows, frame, scratch, Missing::allow), scratch,
                   [&](Index i, const T* distances) {
                     const int winner = trial.least(distances).index;
                     if (winner < 0 || codes[winner] != data.code(rows[i]))
                       *sum += data.samples.weight(rows[i]);
                   });
  };
  return sum_blocks(data.samples.size(), 1, trial.work_per_row(), add_errors)[0] /
         data.samples.total_weight();
}

// Newton's method on the posterior of the log sharpness, whose prior is weak unless a stream has
// informed it.
template <class T>
void LvqState<T>::calibrate(const Dataset& sample, bool streaming) {
  const Samples& samples = sample.samples;
  const Selection rows = samples.rows();
  Array<T> distances(rows.count, length(counts));
  for_blocks(rows.count, metric.work_per_row(), [&](Range block, Workspace& scratch) {
    class_distances(gather<T>(sample.x, rows.slice(block), frame, scratch, Missing::allow),
                    distances.view().slice(block), scratch);
  });

  const double seen_size = std::accumulate(class_sizes.begin(), class_sizes.end(), 0.0);
  const double counted = samples.count() / samples.total_weight();
  double own = 0;
  for (Index i = 0; i < rows.count; ++i)
    own += samples.weight(rows[i]) / samples.total_weight() * distances(i, sample.code(rows[i]));
  if (!streaming) calibration = {};
  const double news = streaming ? std::min(1.0, samples.count() / std::min(seen_size, 200.0)) : 1;
  calibration.spread +=
      news * (std::clamp(own, 0.02 * double(frame.size()), 1e30) - calibration.spread);
  calibration.precision = std::min(calibration.precision, 100.0);
  const Calibration prior = calibration;
  Array<double> remoteness(distances.view());
  for (double& value : remoteness) value = calibration.remoteness(value);

  for (int round = 0; round < 30; ++round) {
    const double sharpness = std::exp(calibration.log_sharpness);
    double slope = 0;
    calibration.precision = prior.precision;
    for (Index i = 0; i < rows.count; ++i) {
      const Derivatives row = row_derivatives(&remoteness(i, 0), remoteness.cols(),
                                              sample.code(rows[i]), sharpness, 1 / (seen_size + 2));
      slope += counted * samples.weight(rows[i]) * row.slope;
      calibration.precision += counted * samples.weight(rows[i]) * row.curvature;
    }
    const double pull = prior.precision * (calibration.log_sharpness - prior.log_sharpness);
    const double step =
        std::clamp((slope + pull) / (calibration.precision + std::max(slope, 0.0)), -1.0, 1.0);
    calibration.log_sharpness = std::clamp(calibration.log_sharpness - step, -30.0, 30.0);
    if (std::abs(step) < 3e-3) break;
  }
}

template <class T>
void LvqState<T>::write(Record& record) const {
  record.set_text("rule", name_of(rule, lvq_rule_names));
  record.set_vector("prototype_counts", counts);
  record.set_vector("class_sizes", class_sizes);
  record.set_number("unit", unit);
  record.set_number("log_sharpness", calibration.log_sharpness);
  record.set_number("spread", calibration.spread);
  record.set_number("sharpness_precision", calibration.precision);
  if (!metric.euclidean()) record.set_array("axes", axes.view());
  parameters.write(record);
}

template <class T>
LvqState<T> LvqState<T>::read(const Record& record, const Scaling& input, Index n_classes) {
  LvqState state;
  const Index features = input.size();
  state.rule = LvqRule(read_choice(record, "rule", lvq_rule_names));
  state.counts = record.vector<Index>("prototype_counts", n_classes);
  state.class_sizes = record.vector<double>("class_sizes", n_classes);
  const Index size = record.array<T>("prototypes", {Record::any, features}).rows();
  Index listed = 0;
  for (Index c = 0; c < n_classes; ++c) {
    require(state.counts[c] >= 0 && state.counts[c] <= size && state.class_sizes[c] >= 0,
            "'prototype_counts' and 'class_sizes' do not describe class ", c);
    listed += state.counts[c];
  }
  require(size > 0 && listed == size, "'prototype_counts' must sum to the number of prototypes");
  require(std::isnormal(std::accumulate(state.class_sizes.begin(), state.class_sizes.end(), 0.0)),
          "'class_sizes' must have a positive, finite sum");
  Index rank = 0;
  if (state.rule == LvqRule::gmlvq) {
    state.axes = PaddedMatrix<T>(record.array<T>("axes", {features, Record::any}).view());
    rank = state.axes.cols();
    require(rank > 0 && rank <= features, "'axes' must have from 1 to ", features, " columns");
  }
  state.parameters = Parameters<T>::read(record, state.build(features, rank));
  state.unit = record.number("unit");
  state.set_frame(input);
  state.calibration = {record.number("spread"), record.number("log_sharpness"),
                       record.number("sharpness_precision")};
  require(std::abs(state.calibration.log_sharpness) <= 30 && state.calibration.precision > 0 &&
              state.calibration.spread > 0,
          "'spread', 'log_sharpness' or 'sharpness_precision' is out of range");
  state.prepare();
  return state;
}

template struct LvqState<float>;
template struct LvqState<double>;

}  // namespace ncfast
