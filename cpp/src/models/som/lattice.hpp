// The geometry of a map, which training, the error measures and the plots all take from here.
#pragma once

#include <ncfast/som.hpp>
#include <utility>
#include <vector>

#include "io/fields.hpp"

namespace ncfast {

inline constexpr Names topology_names{"hexagonal"sv, "rectangular"sv, "graph"sv};

/// A grid, in which a hexagonal one has its odd rows half a step to the right; or any graph.
class Lattice {
 public:
  using Edge = std::pair<int, int>;

  /// Throws on an impossible torus.
  Lattice(Index rows, Index cols, Topology topology, bool toroidal);
  /// A graph, laid out by classical scaling of its path lengths. Throws unless the matrix is
  /// square.
  explicit Lattice(const Array<double>& adjacency);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  Topology topology() const { return topology_; }
  bool toroidal() const { return toroidal_; }
  const Array<double>& positions() const { return positions_; }
  /// Ascending, with the lower unit first.
  const std::vector<Edge>& edges() const { return edges_; }
  bool adjacent(int a, int b) const;
  /// Roughly the distance across the map.
  double width() const;

  /// Of a grid: the distance between rows, and how far a row is moved to the right.
  double row_spacing() const { return topology_ == Topology::hexagonal ? 0.8660254037844386 : 1; }
  double shift(Index row) const { return topology_ == Topology::hexagonal && row % 2 ? 0.5 : 0; }

  /// (units, units): the fewest links between two units; infinity if there is no path.
  Array<float> path_lengths() const;

  void write(Record& record) const;
  static Lattice read(const Record& record, Index units);

 private:
  Lattice() = default;
  void link(Index a, Index b);
  void sort_edges();
  void lay_out_graph();

  Index rows_ = 1, cols_ = 1;
  Topology topology_ = Topology::graph;
  bool toroidal_ = false;
  Array<double> positions_;
  std::vector<Edge> edges_;
};

}  // namespace ncfast
