#include "nn/radial_basis.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/product.hpp"
#include "kernels/radial.hpp"
#include "linalg/eigen.hpp"

namespace ncfast::rbf {

Tail::Tail(Index features, Index degree) {
  if (degree >= 0) terms_.push_back({0, 0});
  for (Index parent = 0; degree > 0; --degree)
    for (const Index end = size(); parent < end; ++parent)
      for (Index k = terms_[parent].input; k < features; ++k) terms_.push_back({parent, k});
}

double Tail::count(Index features, Index degree) {
  double terms = degree >= 0;
  for (Index i = 1; i <= degree; ++i) terms = terms * double(features + i) / double(i);
  return terms;
}

void Tail::evaluate(View<const double> x, View<double> out) const {
  for (Index i = 0; i < x.rows; ++i)
    for (Index t = 0; t < size(); ++t)
      out(i, t) = t == 0 ? 1 : out(i, terms_[t].parent) * x(i, terms_[t].input);
}

void Tail::backward(View<const double> x, View<const double> terms, View<double> by_term,
                    View<double> by_input) const {
  for (Index i = 0; i < x.rows; ++i)
    for (Index t = size() - 1; t > 0; --t) {
      const auto [parent, input] = terms_[t];
      by_input(i, input) += by_term(i, t) * terms(i, parent);
      by_term(i, parent) += by_term(i, t) * x(i, input);
    }
}

Array<int> Tail::powers(Index features) const {
  Array<int> powers(size(), features);
  for (Index t = 0; t < size(); ++t)
    for (Index factor = t; factor > 0; factor = terms_[factor].parent)
      ++powers(t, terms_[factor].input);
  return powers;
}

Basis::Basis(RbfKernel kernel, Array<double> centers, Widths widths, Tail tail)
    : kernel_(kernel),
      centers_(std::move(centers)),
      widths_(std::move(widths)),
      tail_(std::move(tail)),
      stretched_centers_(features(), units()),
      sharpness_(padded<double>(units())) {
  for (const double width : widths_.of_input) metric_.push_back(1 / width);
  for (Index j = 0; j < units(); ++j) {
    sharpness_[j] = 1 / (widths_.of_center[j] * widths_.of_center[j]);
    for (Index k = 0; k < features(); ++k) stretched_centers_(k, j) = centers_(j, k) * metric_[k];
  }
}

Basis Basis::widened(double factor) const {
  Widths wider = widths_;
  for (double& width : wider.of_center) width *= factor;
  return {kernel_, centers_, std::move(wider), tail_};
}

Basis Basis::subset(const std::vector<Index>& units) const {
  Array<double> centers(length(units), features());
  Widths widths{{}, widths_.of_input};
  for (Index j = 0; j < length(units); ++j) {
    std::copy_n(&centers_(units[j], 0), features(), &centers(j, 0));
    widths.of_center.push_back(widths_.of_center[units[j]]);
  }
  return {kernel_, std::move(centers), std::move(widths), tail_};
}

View<double> Basis::stretch(View<const double> x, Workspace& scratch) const {
  const View<double> z = scratch.matrix<double>(x.rows, x.cols);
  clear(z);
  for (Index i = 0; i < x.rows; ++i)
    for (Index k = 0; k < x.cols; ++k) z(i, k) = x(i, k) * metric_[k];
  return z;
}

void Basis::activations(View<const double> x, Range part, View<double> out, Workspace& scratch,
                        View<double> slopes) const {
  const Workspace::Frame frame(scratch);
  kernels<RadialKernels>().activations(
      {kernel_, stretched_centers_.view().columns(part), sharpness_.data() + part.first},
      stretch(x, scratch), out, slopes);
}

void Basis::expand(View<const double> x, View<double> design, Workspace& scratch,
                   View<double> slopes) const {
  activations(x, {0, units()}, design.columns({0, units()}), scratch, slopes);
  tail_.evaluate(x, design.columns({units(), tail_.size()}));
}

View<double> Basis::predict(View<const double> x, View<const double> coef,
                            Workspace& scratch) const {
  constexpr Index units_at_once = 384;
  const View<double> out = scratch.matrix<double>(x.rows, coef.cols);
  const Workspace::Frame frame(scratch);
  const View<double> terms = scratch.matrix<double>(x.rows, tail_.size());
  tail_.evaluate(x, terms);
  Product<double>(terms, coef.slice({units(), tail_.size()}), out).run();
  const View<double> responses = scratch.matrix<double>(x.rows, std::min(units(), units_at_once));
  for (Index first = 0; first < units(); first += units_at_once) {
    const Range part{first, std::min(units_at_once, units() - first)};
    activations(x, part, responses.columns({0, part.count}), scratch);
    Product<double>(responses, coef.slice(part), out).accumulate().run();
  }
  return out;
}

View<double> Basis::input_gradient(View<const double> x, View<const double> by_distance,
                                   Workspace& scratch) const {
  const View<double> gradient = scratch.matrix<double>(x.rows, x.cols);
  Product<double>(by_distance, stretched_centers_.view(), gradient).transpose_b().run();
  for (Index i = 0; i < x.rows; ++i) {
    const double total = std::accumulate(by_distance.row(i), by_distance.row(i) + units(), 0.0);
    for (Index k = 0; k < x.cols; ++k)
      gradient(i, k) = 2 * metric_[k] * (total * x(i, k) * metric_[k] - gradient(i, k));
  }
  return gradient;
}

// Both follow from each unit's weighted sums of 1, z and z^2 over the stretched rows z.
UnitGradient Basis::unit_gradient(View<const double> x, View<const double> by_distance,
                                  Workspace& scratch) const {
  const Index d = features();
  const UnitGradient gradient{scratch.matrix<double>(units(), d),
                              scratch.matrix<double>(units(), d)};
  const Workspace::Frame frame(scratch);
  const View<double> powers = scratch.matrix<double>(x.rows, 2 * d + 1);
  for (Index i = 0; i < x.rows; ++i) {
    for (Index k = 0; k < d; ++k) {
      powers(i, k) = x(i, k) * metric_[k];
      powers(i, d + k) = powers(i, k) * powers(i, k);
    }
    powers(i, 2 * d) = 1;
  }
  const View<double> sums = scratch.matrix<double>(2 * d + 1, units());
  Product<double>(transposed(powers), by_distance, sums).run();
  for (Index j = 0; j < units(); ++j)
    for (Index k = 0; k < d; ++k) {
      const double center = stretched_centers_(k, j), total = sums(2 * d, j);
      gradient.centers(j, k) = 2 * metric_[k] * (center * total - sums(k, j));
      gradient.log_widths(j, k) =
          -2 * (sums(d + k, j) + center * (center * total - 2 * sums(k, j)));
    }
  return gradient;
}

Trace::Trace(const Basis& basis, View<const double> coef, View<const double> x, Workspace& scratch)
    : basis_(basis),
      coef_(coef),
      x_(x),
      scratch_(scratch),
      design_(scratch.matrix<double>(x.rows, basis.size())),
      slopes_(scratch.matrix<double>(x.rows, basis.units())),
      outputs_(scratch.matrix<double>(x.rows, coef.cols)) {
  basis.expand(x, design_, scratch, slopes_);
  Product<double>(design_, coef, outputs_).run();
}

View<double> Trace::backward(View<const double> deltas) const {
  const View<double> back = scratch_.matrix<double>(x_.rows, basis_.size());
  Product<double>(deltas, coef_, back).transpose_b().run();
  map(back).leftCols(slopes_.cols).array() *= map(slopes_).array();
  return back;
}

View<double> Trace::input_gradient(View<const double> deltas) const {
  const View<double> back = backward(deltas);
  const Range terms{basis_.units(), basis_.tail().size()};
  const View<double> gradient = basis_.input_gradient(x_, back.columns({0, terms.first}), scratch_);
  basis_.tail().backward(x_, design_.columns(terms), back.columns(terms), gradient);
  return gradient;
}

UnitGradient Trace::unit_gradient(View<const double> deltas) const {
  return basis_.unit_gradient(x_, backward(deltas).columns({0, basis_.units()}), scratch_);
}

}  // namespace ncfast::rbf
