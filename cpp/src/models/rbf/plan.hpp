// What an RBF fit settles before it solves anything, and the numbers that steer its searches.
#pragma once

#include <ncfast/rbf.hpp>
#include <vector>

namespace ncfast::rbf {

/// Ridges are shares of the total weight, and widths are in scaled units.
namespace tuning {

/// Widths are found by interpolating this many points: a few dozen solves then take about a second.
constexpr Index most_pilot_points = 1000;
/// Few centres need a smaller pilot, but it must still show the shape of the function.
constexpr Index least_pilot_points = 300, pilot_points_per_center = 8;
/// Each solve is cubic in the units, so no more than this are used unasked.
constexpr Index most_automatic_units = 2000;
/// The kernel matrix of more rows than this fits in no machine's memory.
constexpr Index most_rows_as_centers = 100000;
constexpr double most_monomials = 1 << 16;

/// Centres are placed and settings compared on a sample of about 32 MB, with enough rows to pin
/// down each centre.
constexpr Index sample_cells = 1 << 22, least_sample_rows = 4096, most_sample_rows = 32768,
                sample_rows_per_center = 8;
/// Exact leave-one-out errors cost a product with the inverse factor for each of these points.
constexpr Index probe_points = 2000;

/// Forward selection needs a choice: at least this many candidates, and two for each centre.
constexpr Index least_candidates = 1000;
/// A unit that was picked for its fit uses this many more degrees of freedom than its weight. Some
/// are always left over, so that there is a score.
constexpr double selection_freedom = 2, most_spent_share = 0.9;
/// Selection ends this many units beyond twice the best number so far.
constexpr Index selection_patience = 20;
/// Centres need only cover the data: more passes do not lower the network's error.
constexpr Index kmeans_passes = 10, em_passes = 50;

/// Fine-tuning moves every centre, so it starts from few enough for the data to pin them down.
constexpr Index most_tuned_units = 250, observations_per_tuned_value = 3;
/// The number of centres doubles from a sixteenth of the most, while the score falls by this share.
constexpr Index growth_range = 16, least_first_units = 4;
constexpr double least_growth_gain = 0.02;
/// Up to this many centres may all miss what more would find, so growth goes on regardless.
constexpr Index few_units = 250;
/// Beyond this many operations for one solve, the width is not searched for. It shrinks as it did
/// with the last doubling, but by no more than this factor.
constexpr double costly_solve = 8e9, steepest_width_trend = 0.8;

/// A width for each input is tried with this many points for each. Its score flatters it, having
/// been fitted to the same points, so it must win by a margin and two degrees of freedom an input.
constexpr Index points_per_input_width = 10;
constexpr double input_widths_margin = 0.01;
/// A classifier can lower its squared error by dropping inputs that its decisions still need, so
/// its mistakes must also fall to this share.
constexpr double input_widths_mistakes = 0.8;

/// Where the search for a ridge starts: for noisy targets, for clean ones, and for thin plates.
constexpr double noisy_ridge = 3e-4, clean_ridge = 1e-7, thin_plate_ridge = 1e-5;
/// Below the least ridge rounding errors rule, and above the greatest the units count for nothing.
constexpr double least_ridge = 1e-13, greatest_ridge = 1e3;
/// The score is far flatter in the ridge than in the width, so the ridge takes longer steps.
constexpr double ridge_step = 5, width_step = 1.5, width_range = 100;
/// Smaller gains in a cross-validated score are noise, and not worth another step.
constexpr double least_gain = 1e-3;

/// The coarse scan of widths, in radii of the data. It ends once the units have shrunk away from
/// the points: when so many widths in a row score this much worse than the best.
constexpr double widest_scan = 4, narrowest_scan = 1e-3, scan_step = 2.5, scan_loss = 1.2;
constexpr int scan_patience = 3;
/// Below this many radii, units may be memorising the points.
constexpr double narrow_width = 0.2;

/// Rprop on the log widths of the inputs. Each step costs an inverse, so there are few and they are
/// long. An input that is a thousand times wider than it began no longer counts.
constexpr int evidence_steps = 25;
constexpr double first_log_step = 0.3, step_growth = 1.3, input_width_range = 1000;

}  // namespace tuning

struct DataSummary {
  Index rows = 0, features = 0, outputs = 0;
  bool classifies = false;
  /// Of the sample, if one was drawn: its distinct inputs, its distinct rows, and whether it holds
  /// all the rows.
  Index points = 0, observations = 0;
  bool whole = false;
};

/// The widths, apart from those of single centres, with the ridge that goes with them.
struct Shape {
  std::vector<double> of_input;
  double width = 1;
  double ridge = tuning::noisy_ridge;
  bool settled = false;  ///< Whether `width` stands, or is where a search starts.
};

struct Plan {
  RbfChoices choices;  ///< All but `alpha` and `cv_error`.
  RbfCenters method = RbfCenters::kmeans;
  Index restarts = 1;
  Auto<double> alpha;

  /// The number of centres; for forward selection, the most. If empty, it grows from `first_units`
  /// towards `most_units`.
  Auto<Index> units;
  Index first_units = 0, most_units = 0;
  /// For forward selection. Unless it has a number or a goal, cross-validation ends it.
  Index candidates = 0;
  std::optional<double> error_goal;
  bool cross_validates_selection = false;

  Shape shape;                        ///< As far as it is given.
  std::vector<double> center_widths;  ///< Likewise.
  Index pilot_points = 0;             ///< Zero if the widths are given.
  bool tries_input_widths = false;

  bool per_center() const { return choices.width_mode == RbfWidths::per_center; }
  bool selects() const { return method == RbfCenters::ols; }
  bool interpolates() const {
    return method == RbfCenters::all && choices.penalty == RbfPenalty::kernel;
  }
};

/// The most rows in the sample that `plan` needs to know of; zero if it needs none.
Index sample_rows(const RbfOptions& options, const DataSummary& data);

/// Throws if the options contradict each other or the data.
Plan plan(const RbfOptions& options, const DataSummary& data);

}  // namespace ncfast::rbf
