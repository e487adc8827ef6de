// From options and data to units and output weights. What is left automatic is settled on samples:
// the widths on a small pilot, then the number of centres on a larger one. Only the last solve
// reads all the rows.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "models/rbf/calibration.hpp"
#include "models/rbf/centers.hpp"
#include "models/rbf/least_squares.hpp"
#include "models/rbf/search.hpp"
#include "models/rbf/state.hpp"

namespace ncfast::rbf {
namespace {

constexpr Index pilot_points = 1000;
constexpr Index most_automatic_units = 2000;
constexpr Index least_candidates = 1000;  // For forward selection.
constexpr Index probe_points = 2000;
constexpr Index most_rows_as_centers = 100000;
// Beyond this many operations for one trial, a width is extrapolated and not searched for.
constexpr double costly_trial = 8e9;

// The widths, apart from those of single centres, with the ridge that goes with them.
struct Shape {
  std::vector<double> of_input;
  double width = 1;
  double ridge = 0;      // As a share of the total weight.
  bool settled = false;  // Whether `width` stands, or is where a search starts.
};

class Builder {
 public:
  Builder(const RbfOptions& options, const Problem& problem, Random& random)
      : options_(options), problem_(problem), random_(random), features_(problem.input.size()) {
    choices_.kernel = options.kernel;
    choices_.degree = options.degree.value_or(std::max<Index>(0, least_degree(options.kernel)));
    const double terms = Tail::count(features_, choices_.degree);
    require(terms <= 1 << 16, "degree=", choices_.degree, " gives ", terms, " monomials of ",
            features_, " features; the most is 65536");
    tail_ = Tail(features_, choices_.degree);
    choose_width_mode();
    choose_method();
    choose_penalty();
  }

  RbfState build(double& loss) {
    Candidate fit = interpolates() ? interpolate() : fit_least_squares();
    fit = solved(std::move(fit), options_.alpha.value_or(0));
    choices_.alpha = fit.solution.alpha;
    if (fit.solution.score < unscored) choices_.cv_error = fit.solution.score;
    loss = fit.solution.loss;
    RbfState state{fit.system->basis(), std::move(fit.solution.coef), problem_.targets, choices_};
    if (!problem_.classifies()) return state;
    state.logit_scale = calibrate(fit.system->held_out(choices_.alpha, *probes()));
    for (Index j = 0; j < state.coef.rows(); ++j)
      Vector(state.coef.row(j), state.coef.cols()) *= state.logit_scale;
    return state;
  }

 private:
  bool has_centers() const { return !options_.given_centers.empty(); }
  Index widths_given() const { return options_.width ? length(*options_.width) : 0; }
  bool per_center() const { return choices_.width_mode == RbfWidths::per_center; }
  bool definite() const { return choices_.degree >= least_degree(options_.kernel); }
  bool interpolates() const {
    return method_ == RbfCenters::all && choices_.penalty == RbfPenalty::kernel;
  }
  // With a unit on every point, a thin plate's width only rescales the ridge.
  bool width_matters() const { return options_.kernel != RbfKernel::thin_plate; }

  void choose_width_mode() {
    count_ = has_centers() ? options_.given_centers.rows() : options_.n_centers;
    const Index given = widths_given();
    require(!options_.width || given > 0, "width must not be empty");
    require(options_.width_mode || given <= 1 || given != features_ || count_ != given,
            "width has ", given,
            " values, which may be for the centres or the inputs; set width_mode");
    const bool from_mixture = options_.centers == RbfCenters::em && !has_centers() && given == 0;
    choices_.width_mode =
        options_.width_mode.value_or(given > 1 && given == features_ ? RbfWidths::per_input
                                     : given > 1 || from_mixture     ? RbfWidths::per_center
                                                                     : RbfWidths::shared);
    require(given <= 1 || per_center() ||
                (given == features_ && choices_.width_mode == RbfWidths::per_input),
            "width has ", given, " values, but this width_mode takes one",
            choices_.width_mode == RbfWidths::shared ? "" : join(", or ", features_));
    if (given > 1 && per_center() && !count_) count_ = given;
  }

  void choose_method() {
    require(!has_centers() || options_.given_centers.cols() == features_, "centers has ",
            options_.given_centers.cols(), " columns, but X has ", features_, " features");
    require(!options_.error_goal || options_.centers == RbfCenters::ols,
            "error_goal needs centers='ols'");
    if (has_centers()) return;
    const Index rows = problem_.data.samples.size();
    require(options_.centers != RbfCenters::all || rows <= most_rows_as_centers,
            "centers='all' takes at most ", most_rows_as_centers, " rows; got ", rows,
            ": use centers='kmeans' with a smaller n_centers");
    if (options_.centers)
      method_ = *options_.centers;
    else if (!count_ && !options_.fine_tune && !per_center() && definite() &&
             sample().size() <= most_automatic_units && sample_is_whole())
      method_ = RbfCenters::all;
  }

  void choose_penalty() {
    const bool on_all = method_ == RbfCenters::all;
    const bool has_norm = !per_center() && (on_all || least_degree(options_.kernel) < 0);
    choices_.penalty = options_.penalty.value_or(
        has_norm && !options_.fine_tune ? RbfPenalty::kernel : RbfPenalty::weights);
    require(has_norm || choices_.penalty == RbfPenalty::weights,
            "penalty='kernel' needs the same widths for all centres and, unless centers='all', a "
            "Gaussian or inverse multiquadric kernel");
    require(!interpolates() || definite(),
            "interpolation with this kernel needs degree >= ", least_degree(options_.kernel),
            "; got ", choices_.degree);
  }

  // The rows on which centres are placed and settings compared.
  const Problem& sampled() {
    if (sampled_) return *sampled_;
    const Samples& all = problem_.data.samples;
    const Index affordable = (1 << 22) / (features_ + problem_.outputs());
    const Index most = std::max(std::clamp<Index>(affordable, 4096, 32768), 8 * count_.value_or(0));
    const bool whole = method_ == RbfCenters::all || all.size() <= most;
    if (whole && !all.remote()) return sampled_.emplace(problem_);
    return sampled_.emplace(
        Problem{bounded_sample(problem_.data, most, random_), problem_.input, problem_.targets});
  }
  bool sample_is_whole() { return sampled().data.samples.size() == problem_.data.samples.size(); }
  const Points& sample() {
    return sample_ ? *sample_ : sample_.emplace(Points::collect(sampled()));
  }

  // The points at which least squares works out leave-one-out errors.
  std::shared_ptr<const Points> probes() {
    if (!probes_) probes_ = std::make_shared<const Points>(sample().thinned(probe_points, random_));
    return probes_;
  }

  Basis basis_on(const Array<double>& centers, const Shape& shape, const Tail& tail) const {
    return {
        options_.kernel, centers, {std::vector<double>(centers.rows(), 1.0), shape.of_input}, tail};
  }

  Shape given_shape() const {
    Shape shape{std::vector<double>(features_, 1.0), 1, 3e-4, options_.width.has_value()};
    if (widths_given() == 1) shape.width = options_.width->front();
    if (widths_given() > 1 && !per_center()) shape.of_input = *options_.width;
    return shape;
  }

  static Widening widening(const std::shared_ptr<const Sites>& sites, const Basis& basis) {
    return [sites, basis](double width) { return interpolation(sites, basis.widened(width)); };
  }

  // The score flatters widths that were fitted to the same points. And a classifier can lower its
  // squared error by dropping inputs that its decisions still need.
  bool clearly_better(const Candidate& separate, const Candidate& shared,
                      const Points& points) const {
    if (!shared.solution.solved()) return separate.solution.solved();
    const double flattery = 0.01 + 2 * double(features_) / double(points.size());
    if (separate.solution.score >= (1 - flattery) * shared.solution.score) return false;
    const auto wrong = [&](const Candidate& fit) {
      return mistakes(fit.system->held_out(fit.solution.alpha, points));
    };
    return !problem_.classifies() || wrong(separate) <= 0.8 * wrong(shared);
  }

  // Finds widths for a unit on each of a few points.
  Candidate fit_pilot(Index size, Auto<double> alpha) {
    const Tail tail(features_, std::max(choices_.degree, least_degree(options_.kernel)));
    const auto sites = std::make_shared<const Sites>(sample().thinned(size, random_), tail, 2);
    const auto refined = [&](const Basis& basis, double width, double guess) {
      if (width_matters()) return fit_width(widening(sites, basis), {alpha, guess}, width);
      Candidate fit = fit_ridge(interpolation(sites, basis.widened(width)), {alpha, guess});
      fit.width = width;
      return fit;
    };
    const Basis plain = basis_on(sites->points.x, given_shape(), tail);
    const double radius = sites->points.radius(), total = sites->points.total_weight;
    const Candidate shared = width_matters() ? find_width(widening(sites, plain), alpha, radius)
                                             : refined(plain, radius, 1e-5 * total);

    const bool wanted = choices_.width_mode == RbfWidths::per_input;
    const bool worth_trying =
        !options_.width_mode && !per_center() && sites->points.size() >= 10 * features_;
    if (features_ == 1 || !(wanted || worth_trying)) return shared;
    double ridge = std::max(shared.solution.alpha, 1e-10 * total);
    const Basis fitted = fit_input_widths(*sites, plain.widened(shared.width), ridge);
    Candidate separate = refined(fitted.widened(1 / shared.width), shared.width, ridge);
    if (!wanted && !clearly_better(separate, shared, sites->points)) return shared;
    choices_.width_mode = RbfWidths::per_input;
    return separate;
  }

  Shape shape_of(const Candidate& fit) const {
    return {fit.system->basis().widths().of_input, fit.width,
            fit.solution.alpha / fit.system->total_weight(), options_.width.has_value()};
  }

  // Searches near `shape` for whatever is not given.
  Candidate refine(const Widening& widening, const Shape& shape, double total_weight,
                   bool scored) const {
    const Ridge ridge{options_.alpha, shape.ridge * total_weight};
    if (!shape.settled && (width_matters() || !interpolates()))
      return fit_width(widening, ridge, shape.width);
    Candidate fit = fit_ridge(widening(shape.width), ridge, scored);
    fit.width = shape.width;
    return fit;
  }

  Candidate interpolate() {
    const bool one_matrix = options_.width && options_.alpha && !problem_.classifies();
    const auto sites = std::make_shared<const Sites>(sample(), tail_, one_matrix ? 1 : 2);
    Shape shape = given_shape();
    if (!options_.width) {
      Candidate pilot = fit_pilot(pilot_points, options_.alpha);
      if (sample().size() <= pilot_points) return pilot;
      shape = shape_of(pilot);
    }
    return refine(widening(sites, basis_on(sample().x, shape, tail_)), shape, sample().total_weight,
                  false);
  }

  Placement place(Index count, const Shape& shape) {
    if (!has_centers())
      return place_centers(method_, count, options_.n_init.value_or(1), sample(), shape.of_input,
                           random_);
    PaddedMatrix<double> scaled(count, features_);
    gather(options_.given_centers, Range{0, count}, problem_.input, scaled.view(), Missing::refuse,
           "centers");
    return {Array<double>(scaled.view()), {}};
  }

  Basis place_units(Index count, const Shape& shape) {
    const Placement placement = place(count, shape);
    if (!per_center()) return basis_on(placement.centers, shape, tail_);
    const Index units = placement.centers.rows();
    require(widths_given() <= 1 || widths_given() == units, "width has ", widths_given(),
            " values, but there are ", units, " centres and ", features_, " features");
    return {options_.kernel,
            placement.centers,
            {widths_given() > 1 ? *options_.width : relative_widths(placement), shape.of_input},
            tail_};
  }

  std::shared_ptr<const NormalEquations> equations(const Problem& problem, Basis basis) {
    const Samples& samples = problem.data.samples;
    const bool counted = sample_ && samples.size() == sampled().data.samples.size();
    const Index observations = counted ? length(sample_->observations) : samples.size();
    Buffer<double> sums = normal_sums(problem, basis);
    return std::make_shared<const NormalEquations>(
        std::move(basis), std::move(sums),
        NormalEquations::Extent{
            problem.outputs(), samples.total_weight(), double(observations),
            sample_ && choices_.penalty == RbfPenalty::weights ? probes() : nullptr},
        choices_.penalty);
  }

  Candidate fit_units(const Problem& problem, Index count, const Shape& shape, bool scored) {
    const bool selects = method_ == RbfCenters::ols;
    const Basis basis = place_units(selects ? std::max(least_candidates, 2 * count) : count, shape);
    const auto system = [&](double width) -> SystemPointer {
      const auto all = equations(problem, basis.widened(width));
      if (!selects) return all;
      return all->select({count, options_.error_goal, !count_ && !options_.error_goal});
    };
    return refine(system, shape, problem.data.samples.total_weight(), scored);
  }

  // Fine-tuning moves every centre, so it starts from few enough for the data to pin them down.
  Index most_units() {
    const Index observations = length(sample().observations), points = sample().size();
    if (!options_.fine_tune)
      return std::clamp<Index>(observations / 2, 1, std::min(points, most_automatic_units));
    return std::clamp<Index>(observations / (3 * (features_ + problem_.outputs())), 2, 250);
  }

  // Doubles the number of centres for as long as that pays.
  Candidate grow(Shape shape) {
    const Index most = most_units();
    Index count = most;
    while (count > 4 && count > std::min<Index>(250, most / 16)) count = (count + 1) / 2;
    Candidate best;
    double trend = 1;  // How the best width changed with the last doubling.
    for (int idle = 0;; count = count * 3 > most ? most : 2 * count) {
      const double last_width = shape.width;
      const double work = double(sampled().data.samples.size() + 4 * count) * double(count * count);
      if (best.system && work > costly_trial) {
        shape.settled = true;
        shape.width *= trend;
      }
      Candidate fit = fit_units(sampled(), count, shape, true);
      shape = shape_of(fit);
      if (best.system) trend = std::clamp(fit.width / last_width, 0.8, 1.0);
      // A few centres may all miss what more would find; hundreds do not.
      idle = !best.system || fit.solution.score < 0.98 * best.solution.score ? 0 : idle + 1;
      if (idle == 0) best = std::move(fit);
      if (count == most || (idle > 0 && count > 250)) return best;
    }
  }

  Candidate fit_least_squares() {
    if (method_ == RbfCenters::all) count_ = sample().size();
    if (!options_.alpha) sample();  // Cross-validation counts its observations.
    Shape shape = given_shape();
    if (!options_.width)
      shape = shape_of(fit_pilot(
          std::clamp<Index>(8 * count_.value_or(pilot_points), 300, pilot_points), std::nullopt));
    const bool selects = method_ == RbfCenters::ols;
    if (options_.width && count_ && !selects) return fit_units(problem_, *count_, shape, false);
    const Index most =
        options_.error_goal ? least_candidates / 2 : std::min(most_units(), least_candidates / 2);
    const Candidate fit =
        count_ || selects ? fit_units(sampled(), count_.value_or(most), shape, false) : grow(shape);
    if (sample_is_whole()) return fit;
    return fit_ridge(equations(problem_, fit.system->basis()), {options_.alpha, fit.solution.alpha},
                     false);
  }

  const RbfOptions& options_;
  const Problem& problem_;
  Random& random_;
  Index features_;
  Tail tail_;
  RbfChoices choices_;
  RbfCenters method_ = RbfCenters::kmeans;
  Auto<Index> count_;
  std::optional<Problem> sampled_;
  std::optional<Points> sample_;
  std::shared_ptr<const Points> probes_;
};

}  // namespace

RbfState build_network(const RbfOptions& options, const Problem& problem, Random& random,
                       double& loss) {
  return Builder(options, problem, random).build(loss);
}

}  // namespace ncfast::rbf
