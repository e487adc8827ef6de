// The lattice and the first codebook of a map.
#include "search/start.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/eigen.hpp"
#include "models/som/axes.hpp"
#include "models/som/state.hpp"

namespace ncfast {
namespace {

// (2, features): the first two principal axes, each as long as the standard deviation along it.
Array<double> principal_axes(StartSample<double> sample) {
  const View<double> rows = sample.rows.view();
  double total = 0;
  for (const double weight : sample.weights) total += weight;
  for (Index i = 0; i < rows.rows; ++i) {
    const double factor = total > 0 ? std::sqrt(sample.weights[i] / total) : 0;
    map(rows).row(i) = factor * (map(rows).row(i) - map(sample.mean).transpose());
  }
  return leading_axes(rows);
}

Lattice choose_lattice(const SomOptions& options, const MapData& data, Index features) {
  if (!options.adjacency.empty()) {
    require(!options.toroidal, "toroidal does not apply to a graph; add the links to its matrix");
    require(!options.shape || plan_shape(options, data) == MapShape(1, options.adjacency.rows()),
            "the graph sets the number of units; leave shape at 'auto'");
    require_room_for(double(options.adjacency.rows()), features, "use a smaller graph");
    return Lattice(options.adjacency);
  }
  const auto [rows, cols] = plan_shape(options, data);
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
    map(codebook).row(k) = map(mean).transpose() + places(k, longer) * map(axes).row(0) +
                           places(k, 1 - longer) * map(axes).row(1);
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
void start_map(SomState<T>& som, const SomOptions& options, SomInit init, const Dataset& data,
               MapData summary) {
  const Scaling& scaling = data.scaling();
  const Index features = data.x.cols;
  const bool sized = options.shape || !options.adjacency.empty();
  const auto draw = [&](Index units) {
    return draw_start_sample<double>(data, scaling, units, Missing::allow, som.random);
  };
  const bool given = !options.initial_codebook.empty();
  require(sized || !given, "an array for init needs a shape to go with it");
  std::vector<double> mean;
  Array<double> axes;
  if (!given && (init == SomInit::pca || !sized)) {
    StartSample<double> sample = draw(1);
    mean = sample.mean;
    axes = principal_axes(std::move(sample));
    summary.first_spread = map(axes).row(0).norm();
    summary.second_spread = map(axes).row(1).norm();
  }
  if (!som.lattice) set_lattice(som, choose_lattice(options, summary, features));

  const Lattice& lattice = *som.lattice;
  som.structure.metric = options.metric;
  som.codebook = Codebook<T>(
      given ? to_scaled(given_codebook(options.initial_codebook, lattice, features), scaling)
      : init == SomInit::pca ? plane_of(lattice, mean, axes)
                             : random_rows(draw(lattice.size()), lattice.size(), som.random),
      options.metric);
}

template void start_map(SomState<float>&, const SomOptions&, SomInit, const Dataset&, MapData);
template void start_map(SomState<double>&, const SomOptions&, SomInit, const Dataset&, MapData);

void require_same_map(const SomOptions& options, const SomStructure& structure) {
  const Topology topology = options.adjacency.empty() ? options.topology : Topology::graph;
  require(
      topology == structure.topology && options.toroidal == structure.toroidal &&
          options.metric == structure.metric &&
          (!options.shape || plan_shape(options, {}) == MapShape(structure.rows, structure.cols)),
      "shape, topology, toroidal and metric cannot change while a fit goes on");
}

}  // namespace ncfast
