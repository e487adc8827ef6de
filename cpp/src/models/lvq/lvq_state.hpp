// A fitted LVQ classifier. Everything is in the units of `frame`.
#pragma once

#include <ncfast/lvq.hpp>

#include "io/fields.hpp"
#include "models/lvq/lvq_metric.hpp"
#include "train/parameters.hpp"

namespace ncfast {

inline constexpr Names lvq_rule_names{"lvq1"sv, "olvq1"sv, "lvq2.1"sv,
                                      "lvq3"sv, "glvq"sv,  "gmlvq"sv};

/// P(class) is proportional to (1 + d / spread) ^ -sharpness, where d is the squared distance to
/// its nearest prototype. These tails are Student's: a Gaussian's are far too sure of outlying
/// rows.
struct Calibration {
  double spread = 1;  ///< The mean of d for a row's own class.
  double log_sharpness = 2;
  double precision = 0.25;  ///< Of that estimate.

  double remoteness(double distance) const { return std::log(1 + distance / spread); }
};

template <class T>
struct LvqState {
  LvqRule rule = LvqRule::glvq;
  std::vector<Index>
      counts;  ///< Prototypes of each class; 0 for one that a stream has yet to show.
  std::vector<double> class_sizes;
  /// The typical spread of a feature in the model's input scaling. Dividing by it makes every rate
  /// and tolerance relative, also when the data is not standardised.
  double unit = 1;
  Parameters<T> parameters;
  /// For `gmlvq`: omega along its principal axes, with a squared norm of features * unit^2.
  PaddedMatrix<T> axes;
  Calibration calibration;

  // Set by `build`.
  Segment prototypes;      ///< (prototypes, features), class by class.
  Segment omega;           ///< (features, rank) for `gmlvq`; otherwise empty.
  Segment rates;           ///< (1, prototypes) for `olvq1`, where 0 stands for the initial rate.
  std::vector<int> codes;  ///< The class of each prototype.
  std::vector<Range> members;  ///< The prototypes of each class.

  Scaling frame;  ///< The model's input scaling, with each scale times `unit`.

  // Set by `prepare`, for predictions.
  LvqMetric<T> metric;
  Codebook<T> codebook;  ///< Unless the distance is learnt.

  /// Returns the layout that follows from `rule` and `counts`.
  Layout<T> build(Index features, Index rank);
  void set_frame(const Scaling& input);
  void prepare();
  void find_axes();

  LvqMetric<T> metric_for(const T* values) const {
    return {prototypes.in(values), omega.in(values)};
  }

  /// Fills `out` (rows, classes) with the squared distance, over the features that are present, to
  /// each class's nearest prototype: infinity if it has none, and NaN in a row that is wholly
  /// missing.
  void class_distances(View<const T> rows, View<T> out, Workspace& scratch) const;
  /// The weighted share of `data.samples` whose winner under `values` is of another class.
  double error_rate(const T* values, const Dataset& data) const;
  /// Fits `calibration` to these samples, after `prepare`. A stream keeps some of what it knew.
  void calibrate(const Dataset& sample, bool streaming);

  void write(Record& record) const;
  static LvqState read(const Record& record, const Scaling& input, Index n_classes);
};

/// Fits a new state, or a copy of `previous`.
template <class T>
LvqState<T> train_lvq(const LvqOptions& options, Dataset data, Start start,
                      const LvqState<T>* previous, Scaling& input, Report& report);

extern template struct LvqState<float>;
extern template struct LvqState<double>;

}  // namespace ncfast
