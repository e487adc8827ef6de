// The lattice and the first codebook of a map.
#include "search/start.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/eigen.hpp"
#include "models/som/axes.hpp"
#include "models/som/state.hpp"

namespace ncfast {
namespace {

constexpr double most_automatic_units = 2500;

// (2, features): the first two principal axes, each as long as the standard deviation along it.
Array<double> principal_axes(StartSample<double> sample) {
  const View<double> rows = sample.rows.view();
  double total = 0;
  for (const double weight : sample.weights) total += weight;
  for (Index i = 0; i < rows.rows; ++i) {
    const double factor = total > 0 ? std::sqrt(sample.weights[i] / total) : 0;
    for (Index j = 0; j < rows.cols; ++j) rows(i, j) = factor * (rows(i, j) - sample.mean[j]);
  }
  return leading_axes(rows);
}

std::pair<Index, Index> given_shape(const std::vector<Index>& shape) {
  return {shape.size() == 2 ? shape.front() : 1, shape.back()};
}

std::pair<Index, Index> automatic_shape(const SomOptions& options, const Array<double>& axes,
                                        double count) {
  const double units = std::min(5 * std::sqrt(count), most_automatic_units);
  const double longer = axes.eigen().row(0).norm(), shorter = axes.eigen().row(1).norm();
  const double ratio = longer < 2 * shorter ? longer / shorter : 2;
  const Index multiple = options.toroidal && options.topology == Topology::hexagonal ? 2 : 1;
  const Index rows =
      multiple * std::max(1L, std::lround(std::sqrt(units / ratio) / double(multiple)));
  return {rows, std::max(2L, std::lround(units / double(rows)))};
}

Lattice choose_lattice(const SomOptions& options, const Array<double>& axes, double count,
                       Index features) {
  if (!options.adjacency.empty()) {
    require(!options.toroidal, "toroidal does not apply to a graph; add the links to its matrix");
    require(!options.shape ||
                given_shape(*options.shape) == std::pair(Index{1}, options.adjacency.rows()),
            "the graph sets the number of units; leave shape at 'auto'");
    require_room_for(double(options.adjacency.rows()), features, "use a smaller graph");
    return Lattice(options.adjacency);
  }
  const auto [rows, cols] =
      options.shape ? given_shape(*options.shape) : automatic_shape(options, axes, count);
  require(double(rows * cols) <= size_bounds.high, "shape (", rows, ", ", cols, ") has more than ",
          Index(size_bounds.high), " units");
  require_room_for(double(rows * cols), features, "use a smaller shape");
  return {rows, cols, options.topology, options.toroidal};
}

// The lattice, laid in the plane of the axes with the mean and the spreads of the data.
Array<double> plane_of(const Lattice& lattice, const std::vector<double>& mean,
                       const Array<double>& axes) {
  Array<double> places = lattice.positions();
  double spread[2];
  for (Index k = 0; k < 2; ++k) {
    auto place = places.eigen().col(k).array();
    place -= place.mean();
    spread[k] = std::sqrt(place.square().mean());
    place *= spread[k] > 0 ? 1 / spread[k] : 0;
  }
  const Index longer = spread[1] > 1.0001 * spread[0];
  Array<double> codebook(lattice.size(), axes.cols());
  for (Index k = 0; k < lattice.size(); ++k)
    for (Index j = 0; j < axes.cols(); ++j)
      codebook(k, j) =
          mean[j] + places(k, longer) * axes(0, j) + places(k, 1 - longer) * axes(1, j);
  return codebook;
}

// An array of shape (rows, columns, features) arrives with its last two axes joined.
Array<double> given_codebook(const Array<double>& given, const Lattice& lattice, Index features) {
  require(given.size() == lattice.size() * features &&
              (given.rows() == lattice.size() || given.rows() == lattice.rows()),
          "init has shape (", given.rows(), ", ", given.cols(), "), but needs shape (",
          lattice.size(), ", ", features, ")");
  return Array<double>(View<const double>{given.data(), lattice.size(), features, features});
}

}  // namespace

template <class T>
void start_map(SomState<T>& map, const SomOptions& options, SomInit init, const Dataset& data,
               const Scaling& scaling, double count) {
  const Index features = data.x.cols;
  const bool sized = options.shape || !options.adjacency.empty();
  const auto draw = [&](Index units) {
    return draw_start_sample<double>(data, scaling, units, Missing::allow, map.random);
  };
  const bool given = !options.initial_codebook.empty();
  require(sized || !given, "an array for init needs a shape to go with it");
  std::vector<double> mean;
  Array<double> axes;
  if (!given && (init == SomInit::pca || !sized)) {
    StartSample<double> sample = draw(1);
    mean = sample.mean;
    axes = principal_axes(std::move(sample));
  }
  if (!map.lattice) set_lattice(map, choose_lattice(options, axes, count, features));

  const Lattice& lattice = *map.lattice;
  map.structure.metric = options.metric;
  map.codebook = Codebook<T>(
      given ? to_scaled(given_codebook(options.initial_codebook, lattice, features), scaling)
      : init == SomInit::pca ? plane_of(lattice, mean, axes)
                             : random_rows(draw(lattice.size()), lattice.size(), map.random),
      options.metric);
}

template void start_map(SomState<float>&, const SomOptions&, SomInit, const Dataset&,
                        const Scaling&, double);
template void start_map(SomState<double>&, const SomOptions&, SomInit, const Dataset&,
                        const Scaling&, double);

void require_same_map(const SomOptions& options, const SomStructure& structure) {
  const Topology topology = options.adjacency.empty() ? options.topology : Topology::graph;
  require(topology == structure.topology && options.toroidal == structure.toroidal &&
              options.metric == structure.metric &&
              (!options.shape ||
               given_shape(*options.shape) == std::pair(structure.rows, structure.cols)),
          "shape, topology, toroidal and metric cannot change while a fit goes on");
}

}  // namespace ncfast
