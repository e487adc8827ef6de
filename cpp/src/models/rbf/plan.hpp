// What an RBF fit settles before it solves anything, and the numbers that steer its searches.
#pragma once

#include <ncfast/rbf.hpp>
#include <vector>

namespace ncfast::rbf {

/// Ridges are shares of the total weight, and widths are in scaled units.
namespace tuning {

/// Widths are found by interpolating some of the points, in about a hundred solves. Their number
/// follows the rows, so that this stays a small part of the fit.
constexpr Index most_pilot_points = 1000, usual_pilot_points = 400, points_per_pilot_point = 10;
/// Few centres need a smaller pilot, but it must still show the shape of the function.
constexpr Index least_pilot_points = 300, pilot_points_per_center = 8;
/// Each solve is cubic in the units, so no more than this are used unasked; and beyond a number
/// that is always quick, no more than one for every few points.
constexpr Index most_automatic_units = 2000, quick_units = 640, points_per_unit = 5;
/// The kernel matrix of more rows than this fits in no machine's memory.
constexpr Index most_rows_as_centers = 100000;
constexpr double most_monomials = 1 << 16;

/// Centres are placed and settings compared on a sample of about 32 MB, with enough rows to pin
/// down each centre.
constexpr Index sample_cells = 1 << 22, least_sample_rows = 4096, most_sample_rows = 32768,
                sample_rows_per_center = 8;
/// Exact leave-one-out errors cost a product with the inverse factor for each of these points.
constexpr Index probe_points = 2000;
/// Folds take the place of those errors once this share of the points are near-copies of others.
constexpr double near_copy_share = 0.05;
constexpr Index least_folded_groups = 10;
/// Where there are folds, they are held out in turn until they have so many points.
constexpr Index folded_points = 5000;

/// Forward selection needs a choice: at least this many candidates, and two for each centre.
constexpr Index least_candidates = 1000;
/// A unit that was picked for its fit uses this many more degrees of freedom than its weight. Some
/// are always left over, so that there is a score.
constexpr double selection_freedom = 2, most_spent_share = 0.9;
/// Selection ends this many units beyond twice the best number so far.
constexpr Index selection_patience = 20;
/// Centres need only cover the data: more passes do not lower the network's error.
constexpr Index em_passes = 50;

/// Fine-tuning moves every centre, so it starts from few enough for the data to pin them down.
constexpr Index most_tuned_units = 250, observations_per_tuned_value = 3;
/// The number of centres doubles from a sixteenth of the most, while the score falls by this share.
constexpr Index growth_range = 16, least_first_units = 4;
constexpr double least_growth_gain = 0.02;
/// Up to this many centres may all miss what more would find, so growth goes on regardless.
constexpr Index few_units = 250;
/// Beyond so many operations for one solve, the width is not searched for. It shrinks as it did
/// with the last doubling, but by no more than this factor.
constexpr double cheap_solve = 6e8, costly_solve = 4e9, solve_work_per_pair = 30;
constexpr double steepest_width_trend = 0.8;

/// A width for each feature is tried with this many points for each. Its score flatters it, having
/// been fitted to the same points, so it must win by a margin and two degrees of freedom each.
constexpr Index points_per_input_width = 10;
constexpr double input_widths_margin = 0.01;
/// A classifier can lower its squared error by dropping inputs that its decisions still need, so
/// its mistakes must also fall to this share.
constexpr double input_widths_mistakes = 0.8;

/// Where the search for a ridge starts: for noisy targets, for clean ones, and for thin plates.
constexpr double noisy_ridge = 3e-4, clean_ridge = 1e-7, thin_plate_ridge = 1e-5;
/// Below the least ridge rounding errors rule, and above the greatest the units count for nothing.
constexpr double least_ridge = 1e-13, greatest_ridge = 1e3;
/// Shares of their diagonal that are added to normal equations. The first keeps them solvable. The
/// second, for the default centres, also keeps rounding errors out of the choices and the answers.
constexpr double rounding_floor = 1e-13, steady_floor = 1e-11;
/// The score is far flatter in the ridge than in the width, so the ridge takes longer steps.
constexpr double ridge_step = 5, width_step = 1.5, width_range = 100;
/// Gaussians that meet every target swing between close points, and multiquadrics hardly do. So
/// Gaussians are taken only for at most this share of the others' score.
constexpr double gaussian_interpolation_share = 0.5;

/// The coarse scan of widths, in radii of the data. It ends once the units have shrunk away from
/// the points: when so many widths in a row score this much worse than the best.
constexpr double widest_scan = 4, narrowest_scan = 1e-3, scan_step = 2.5, scan_loss = 1.2;
constexpr int scan_patience = 3;
/// Below this many radii, units may be memorising the points.
constexpr double narrow_width = 0.2;
/// Above this many they act as a polynomial, where the score has plateaus that stall a search.
constexpr double wide_width = 2;

/// Rprop on the log widths of the inputs. Each step costs an inverse, so there are few and they are
/// long. An input that is a thousand times wider than it began no longer counts.
constexpr int evidence_steps = 25;
constexpr double first_log_step = 0.3, step_growth = 1.3, input_width_range = 1000;

}  // namespace tuning

struct DataSummary {
  Index rows = 0, features = 0, outputs = 0;
  bool classifies = false;
  /// Of the sample, if one was drawn: its distinct inputs, and its distinct rows.
  Index points = 0, observations = 0;
  /// The points, but for a classifier at most twice those outside its commonest class.
  Index telling_points = 0;
  std::vector<Index> feature_of = {};  ///< For each input, counting the features that have any.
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
  double floor = tuning::rounding_floor;
  bool reports_score = false;  ///< Even if nothing is left to choose, as after trials.

  /// The number of centres; for forward selection, the most. If empty, it grows from `first_units`
  /// towards `most_units`.
  Auto<Index> units;
  Index first_units = 0, most_units = 0;
  Index most_searched_units = 0;  ///< The width is not searched for with more.
  /// For forward selection. Unless it has a number or a goal, cross-validation ends it.
  Index candidates = 0;
  std::optional<double> error_goal;
  bool cross_validates_selection = false;

  Shape shape;                        ///< As far as it is given.
  std::vector<double> center_widths;  ///< Likewise.
  Index pilot_points = 0;             ///< Zero if the widths are given.
  bool tries_input_widths = false;
  std::vector<Index> feature_of;  ///< The inputs of one feature share a width.
  bool tries_multiquadrics = false;

  bool per_center() const { return choices.width_mode == RbfWidths::per_center; }
  bool selects() const { return method == RbfCenters::ols; }
  bool interpolates() const {
    return method == RbfCenters::all && choices.penalty == RbfPenalty::kernel;
  }
};

/// Whether the options leave the number of centres, the width or the ridge to be chosen.
bool leaves_choices(const RbfOptions& options);

/// Whether the network must meet every target.
bool is_exact(const RbfOptions& options);

/// The most rows in the sample that `plan` needs to know of; zero if it needs none.
Index sample_rows(const RbfOptions& options, const DataSummary& data);

/// Throws if the options contradict each other or the data.
Plan plan(const RbfOptions& options, const DataSummary& data);

}  // namespace ncfast::rbf
