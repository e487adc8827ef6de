// A row of the trace is (x[t], 1, 1, h[t-1]), and the parameters lie in the same order: input
// weights, two biases, recurrent weights. So one product gives all gates, and one all of the
// gradient.
#include "base/parallel.hpp"
#include "kernels/cells.hpp"
#include "kernels/product.hpp"
#include "linalg/eigen.hpp"
#include "nn/sequence_layers.hpp"

namespace ncfast {
namespace {

// Gram-Schmidt on normal rows. Earlier blocks are projected out by matrix products.
PaddedMatrix<double> random_orthogonal(Index size, Random& random) {
  constexpr Index block_size = 16;
  PaddedMatrix<double> basis(size, size), overlaps(size, block_size);
  const auto row = [&](Index i) { return Eigen::Map<Eigen::VectorXd>(basis.row(i), size); };
  for (Index first = 0; first < size; first += block_size) {
    check_interrupt();
    const View<double> done = basis.view().slice({0, first});
    const View<double> block = basis.view().slice({first, std::min(block_size, size - first)});
    for (Index i = 0; i < block.rows; ++i)
      for (Index j = 0; j < size; ++j) block(i, j) = random.normal();
    const View<double> shares = overlaps.view().slice({0, first}).columns({0, block.rows});
    Product<double>(done, block, shares).transpose_b().run();
    Product<double>(transposed(shares), done, block).times(-1).accumulate().run();
    for (Index i = first; i < first + block.rows; ++i) {
      for (Index k = first; k < i; ++k) row(i) -= row(i).dot(row(k)) * row(k);
      row(i).normalize();
    }
  }
  return basis;
}

// The trace's rows from which step t reads: the state, and then the outputs of each step. Spans
// that have just ended keep their row, so there may be more rows than the step uses.
Index block_start(const Window& window, Index t) {
  return t == 0 ? 0 : window.width + window.starts[t - 1];
}

template <class T>
class RecurrentLayer final : public Layer<T> {
 public:
  using Layer<T>::inputs;
  using Layer<T>::units;
  using Layer<T>::weights;
  using Layer<T>::biases;

  RecurrentLayer(const LayerSite<T>& site, Cell cell)
      : Layer<T>(site.inputs, site.units),
        cell_(cell),
        kernel_(kernels<CellKernels<T>>().cells[int(cell)]),
        gates_(kernel_.gates * units),
        lead_(padded<T>(inputs + 2)) {
    weights = site.parameters.add(site.name("weight_ih"), inputs, gates_, true);
    biases = site.parameters.add(site.name("bias_ih"), 1, gates_, false);
    site.parameters.add(site.name("bias_hh"), 1, gates_, false);
    recurrent_weights_ = site.parameters.add(site.name("weight_hh"), units, gates_, true);
    to_earlier_ = site.transposes.add({}, gates_, units, false);
    if (!site.lowest) to_inputs_ = site.transposes.add({}, gates_, inputs, false);
  }

  Index state_size() const override { return 2 * padded<T>(units); }
  Index trace_size() const override { return lead_ + (kernel_.kept_size + 2) * padded<T>(units); }

  void initialise(T* parameters, Random& random, std::optional<double> range) const override {
    draw_uniform(weights.in(parameters), range.value_or(range_for_fan(double(inputs + units) / 2)),
                 random);
    for (Index first = 0; first < gates_; first += units)
      copy(random_orthogonal(units, random).view(),
           recurrent_weights_.in(parameters).columns({first, units}));
    // A forget gate that starts open lets early errors reach far back.
    if (cell_ == Cell::lstm) std::fill_n(biases.in(parameters).data + units, units, T(1));
  }

  void transpose(const T* parameters, T* transposes) const override {
    const auto flip = kernels<ProductKernels<T>>().transpose;
    flip(recurrent_weights_.in(parameters), to_earlier_.in(transposes));
    if (to_inputs_.rows > 0) flip(weights.in(parameters), to_inputs_.in(transposes));
  }

  LayerTrace<T> forward(const T* parameters, const Window& window, View<T> x, View<T> state,
                        Workspace& scratch) const override {
    // The rows are shifted so that h starts on a cache line.
    const View<T> joined = scratch.matrix<T>(window.width + window.size(), lead_ + units)
                               .columns({lead_ - inputs - 2, inputs + 2 + units});
    const View<T> hidden = hidden_part(joined);
    const LayerTrace<T> trace{
        hidden.slice({window.width, window.size()}), joined,
        scratch.matrix<T>(window.size(), kernel_.kept_size * padded<T>(units))};
    join_inputs(window, x, joined);
    for (Index i = 0; i < window.width; ++i) copy_lines(state.row(i), units, hidden.row(i));

    const Nets nets = take_nets(window.width, scratch);
    for (const View<T>& net : {nets.input_term, nets.recurrent_term})
      clear(net.columns({0, gates_ + line_size<T>}));
    const View<const T> stacked = all_weights(parameters);
    for (Index t = 0; t < window.steps; ++t) {
      if (t % 16 == 15 || units > 256) check_interrupt();
      const CellStep<T> step = cell_step(window, t, trace, nets, 0, state);
      const View<T> rows = joined.slice({block_start(window, t), step.outputs.rows});
      for_parts(step.input_term, step.recurrent_term, [&](Range part, View<T> net) {
        Product<T>(rows.columns(part), stacked.slice(part), net).run();
      });
      kernel_.forward(step);
    }
    for (Index i = 0; i < window.width; ++i)
      copy_lines(trace.outputs.row(window.last_row(i)), units, state.row(i));
    return trace;
  }

  // Deltas join the gradient a few steps at a time, while they are still in the cache.
  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, Workspace& scratch) const override {
    const Index capacity = std::max<Index>(128, window.width);
    const Nets deltas = take_nets(capacity, scratch);
    for (Index end = window.steps, first = end; end > 0; end = first) {
      check_interrupt();
      while (first > 0 && block_start(window, end) - block_start(window, first - 1) <= capacity)
        --first;
      const Index origin = block_start(window, first);
      for (Index t = end - 1; t >= first; --t)
        step_back(back.transposes, window, t, trace, errors, deltas,
                  block_start(window, t) - origin);
      const View<T> rows = trace.inputs.slice({origin, block_start(window, end) - origin});
      for_parts(deltas.input_term, deltas.recurrent_term, [&](Range part, View<T> found) {
        Product<T>(transposed(rows.columns(part)), found.slice({0, rows.rows}),
                   all_weights(back.gradient).slice(part))
            .accumulate()
            .run();
      });
    }
  }

 private:
  struct Nets {
    View<T> input_term, recurrent_term;
  };

  Nets take_nets(Index rows, Workspace& scratch) const {
    const auto take = [&] {
      return scratch.matrix<T>(rows, gates_ + line_size<T>).columns({0, gates_});
    };
    const View<T> input_term = take();
    return {input_term, cell_ == Cell::gru ? take() : input_term};
  }

  // Calls `body(columns of the trace, their net inputs)`. Only a GRU must keep the two halves
  // apart.
  template <class Body>
  void for_parts(View<T> input_term, View<T> recurrent_term, Body body) const {
    if (cell_ != Cell::gru) return body(Range{0, inputs + 2 + units}, input_term);
    body(Range{0, inputs + 1}, input_term);
    body(Range{inputs + 1, 1 + units}, recurrent_term);
  }

  template <class S>
  View<S> all_weights(S* parameters) const {
    return weights.in(parameters).slice({0, inputs + 2 + units});
  }
  View<T> hidden_part(View<T> joined) const { return joined.columns({inputs + 2, units}); }

  void join_inputs(const Window& window, View<const T> x, View<T> joined) const {
    for (Index t = 0; t < window.steps; ++t) {
      const Range rows = window.step(t);
      const Index first = block_start(window, t), count = block_start(window, t + 1) - first;
      for (Index i = 0; i < count; ++i) {
        T* const row = joined.row(first + i);
        // A span that has ended has no deltas here, so any finite inputs will do.
        copy_lines(x.row(rows.first + (i < rows.count ? i : 0)), inputs, row);
        row[inputs] = row[inputs + 1] = 1;
      }
    }
  }

  CellStep<T> cell_step(const Window& window, Index t, const LayerTrace<T>& trace, const Nets& nets,
                        Index first_net, View<T> state) const {
    const Range rows = window.step(t);
    return {nets.input_term.slice({first_net, rows.count}),
            nets.recurrent_term.slice({first_net, rows.count}),
            hidden_part(trace.inputs).slice({block_start(window, t), rows.count}),
            trace.outputs.slice(rows),
            trace.kept.slice(rows),
            state.columns({padded<T>(units), units}),
            {},
            state.slice({0, rows.count}).columns({0, units})};
  }

  void step_back(const T* transposes, const Window& window, Index t, const LayerTrace<T>& trace,
                 const LayerErrors<T>& errors, const Nets& deltas, Index first_delta) const {
    const Range rows = window.step(t);
    CellStep<T> step = cell_step(window, t, trace, deltas, first_delta, errors.carried);
    step.from_above = errors.outputs.slice(rows);
    kernel_.backward(step);
    const Range ended{rows.count, block_start(window, t + 1) - block_start(window, t) - rows.count};
    for_parts(step.input_term, step.recurrent_term,
              [&](Range, View<T> found) { clear(found.slice(ended)); });

    Product<T> to_earlier(step.recurrent_term, to_earlier_.in(transposes), step.from_later);
    (cell_ == Cell::gru ? to_earlier.accumulate() : to_earlier).run();
    if (to_inputs_.rows > 0)
      Product<T>(step.input_term, to_inputs_.in(transposes), errors.inputs.slice(rows)).run();
    if (errors.norms) write_norms(step.input_term, errors.norms + rows.first);
  }

  Cell cell_;
  CellKernel<T> kernel_;
  Index gates_, lead_;
  Segment recurrent_weights_, to_earlier_, to_inputs_;
};

}  // namespace

template <class T>
LayerPointer<T> make_recurrent_layer(const LayerSite<T>& site, Cell cell) {
  return std::make_shared<RecurrentLayer<T>>(site, cell);
}

template LayerPointer<float> make_recurrent_layer(const LayerSite<float>&, Cell);
template LayerPointer<double> make_recurrent_layer(const LayerSite<double>&, Cell);

}  // namespace ncfast
