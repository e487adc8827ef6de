#include "models/som/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "models/som/axes.hpp"
#include "train/names.hpp"

namespace ncfast {

Lattice::Lattice(Index rows, Index cols, Topology topology, bool toroidal)
    : rows_(rows), cols_(cols), topology_(topology), toroidal_(toroidal), positions_(size(), 2) {
  const bool hexagonal = topology == Topology::hexagonal;
  require(!(hexagonal && toroidal) || rows == 1 || rows % 2 == 0,
          "a hexagonal torus needs an even number of rows, but shape is (", rows, ", ", cols, ")");
  for (Index r = 0; r < rows; ++r)
    for (Index c = 0; c < cols; ++c) {
      const Index unit = r * cols + c;
      positions_(unit, 0) = double(c) + shift(r);
      positions_(unit, 1) = double(r) * row_spacing();
      const auto link_to = [&](Index row, Index col) {
        if (toroidal || (row < rows && col >= 0 && col < cols))
          link(unit, row % rows * cols + (col + cols) % cols);
      };
      link_to(r, c + 1);
      link_to(r + 1, c);
      if (hexagonal) link_to(r + 1, r % 2 ? c + 1 : c - 1);
    }
  sort_edges();
}

Lattice::Lattice(const Array<double>& adjacency) : cols_(adjacency.rows()) {
  require(adjacency.cols() == size(), "topology must be a square matrix; got shape (",
          adjacency.rows(), ", ", adjacency.cols(), ")");
  for (Index a = 0; a < size(); ++a)
    for (Index b = 0; b < size(); ++b)
      if (adjacency(a, b) != 0) link(a, b);
  sort_edges();
  lay_out_graph();
}

void Lattice::link(Index a, Index b) {
  if (a != b) edges_.emplace_back(std::min(a, b), std::max(a, b));
}

void Lattice::sort_edges() {
  std::sort(edges_.begin(), edges_.end());
  edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
}

bool Lattice::adjacent(int a, int b) const {
  return std::binary_search(edges_.begin(), edges_.end(), Edge(std::min(a, b), std::max(a, b)));
}

double Lattice::width() const {
  if (topology_ != Topology::graph) return double(std::max(rows_, cols_));
  const auto x = positions_.eigen().col(0);
  return x.maxCoeff() - x.minCoeff() + 1;
}

Array<float> Lattice::path_lengths() const {
  require_memory(12.0 * double(size()) * double(size()), "a map on this graph",
                 "use fewer units, or a hexagonal or rectangular lattice");
  std::vector<std::vector<int>> neighbours(size());
  for (const auto& [a, b] : edges_) {
    neighbours[a].push_back(b);
    neighbours[b].push_back(a);
  }
  Array<float> lengths(size(), size(), std::numeric_limits<float>::infinity());
  parallel_for(size(), 40.0 * double(size() * length(edges_)), [&](Index source) {
    check_interrupt();
    std::vector<int> queue{int(source)};
    lengths(source, source) = 0;
    for (Index next = 0; next < length(queue) && length(queue) < size(); ++next)
      for (const int unit : neighbours[queue[next]]) {
        if (std::isfinite(lengths(source, unit))) continue;
        lengths(source, unit) = lengths(source, queue[next]) + 1;
        queue.push_back(unit);
      }
  });
  return lengths;
}

void Lattice::lay_out_graph() {
  const Array<float> lengths = path_lengths();
  double apart = 1;  // Stands for the distance between parts that no path joins.
  for (const float steps : lengths)
    if (std::isfinite(steps)) apart = std::max(apart, steps + 1.0);
  PaddedMatrix<double> squares(size(), size());
  std::vector<double> mean(size());
  double grand_mean = 0;
  for (Index a = 0; a < size(); ++a) {
    for (Index b = 0; b < size(); ++b)
      mean[a] += squares(a, b) = std::pow(std::min<double>(lengths(a, b), apart), 2);
    grand_mean += (mean[a] /= double(size())) / double(size());
  }
  for (Index a = 0; a < size(); ++a)
    for (Index b = 0; b < size(); ++b) squares(a, b) += grand_mean - mean[a] - mean[b];

  Array<double> axes = leading_axes(squares.view());
  for (Index k = 0; k < 2; ++k)  // A coordinate goes with the root of its eigenvalue.
    if (const double value = axes.eigen().row(k).norm(); value > 0)
      axes.eigen().row(k) /= std::sqrt(value);
  positions_ = axes.eigen().transpose();
  double total = 0;
  for (const auto& [a, b] : edges_)
    total += (positions_.eigen().row(a) - positions_.eigen().row(b)).norm();
  if (total > 1e-6) positions_.eigen() *= double(edges_.size()) / total;
}

void Lattice::write(Record& record) const {
  record.set_text("topology", name_of(topology_, topology_names));
  record.set_integer("rows", rows_);
  record.set_flag("toroidal", toroidal_);
  record.set_array("positions", positions_.view());
  if (topology_ != Topology::graph) return;
  std::vector<int> ends;
  for (const auto& [a, b] : edges_) ends.insert(ends.end(), {a, b});
  record.set_vector("edges", ends);
}

Lattice Lattice::read(const Record& record, Index units) {
  const auto topology = Topology(read_choice(record, "topology", topology_names));
  if (topology != Topology::graph) {
    const Index rows = record.integer("rows", 1, units);
    require(units % rows == 0, "'rows' must divide the number of units");
    return {rows, units / rows, topology, record.flag("toroidal")};
  }
  Lattice graph;
  graph.cols_ = units;
  graph.positions_ = record.array<double>("positions", {units, 2});
  const std::vector<int> ends = record.vector<int>("edges");
  for (const int unit : ends) require(unit >= 0 && unit < units, "'edges' names the unit ", unit);
  for (Index i = 0; i + 1 < length(ends); i += 2) graph.link(ends[i], ends[i + 1]);
  graph.sort_edges();
  return graph;
}

}  // namespace ncfast
