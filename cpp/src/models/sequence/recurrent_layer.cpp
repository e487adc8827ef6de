// A row of the trace is (x[t], 1, 1, h[t-1]), and the parameters lie in the same order: input
// weights, two biases, recurrent weights. So one product gives all gates, and one all of the
// gradient.
#include "base/parallel.hpp"
#include "kernels/cells.hpp"
#include "kernels/product.hpp"
#include "linalg/eigen.hpp"
#include "models/sequence/layer.hpp"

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
class RecurrentLayer : public SequenceLayer<T> {
 public:
  RecurrentLayer(const LayerSite<T>& site, Cell cell)
      : cell_(cell),
        kernel_(kernels<CellKernels<T>>().cells[int(cell)]),
        inputs_(site.inputs),
        units_(site.units),
        gates_(kernel_.gates * units_),
        lead_(padded<T>(inputs_ + 2)) {
    input_weights_ = site.parameters.add(site.name("weight_ih"), inputs_, gates_, true);
    biases_ = site.parameters.add(site.name("bias_ih"), 1, gates_, false);
    site.parameters.add(site.name("bias_hh"), 1, gates_, false);
    recurrent_weights_ = site.parameters.add(site.name("weight_hh"), units_, gates_, true);
    to_earlier_ = site.transposes.add({}, gates_, units_, false);
    if (site.level > 0) to_inputs_ = site.transposes.add({}, gates_, inputs_, false);
  }

  Index state_size() const override { return 2 * padded<T>(units_); }
  Index trace_size() const override { return lead_ + (kernel_.kept_size + 2) * padded<T>(units_); }

  void initialise(T* parameters, Random& random) const override {
    draw_weights(input_weights_.in(parameters), double(inputs_ + units_) / 2, random);
    for (Index first = 0; first < gates_; first += units_)
      copy(random_orthogonal(units_, random).view(),
           recurrent_weights_.in(parameters).columns({first, units_}));
    // A forget gate that starts open lets early errors reach far back.
    if (cell_ == Cell::lstm) std::fill_n(biases_.in(parameters).data + units_, units_, T(1));
  }

  void transpose(const T* parameters, T* transposes) const override {
    const auto flip = kernels<ProductKernels<T>>().transpose;
    flip(recurrent_weights_.in(parameters), to_earlier_.in(transposes));
    if (to_inputs_.rows > 0) flip(input_weights_.in(parameters), to_inputs_.in(transposes));
  }

  LayerTrace<T> forward(const T* parameters, const Window& window, View<const T> inputs,
                        View<T> state, Workspace& scratch) const override {
    // The rows are shifted so that h starts on a cache line.
    const View<T> joined = scratch.matrix<T>(window.width + window.size(), lead_ + units_)
                               .columns({lead_ - inputs_ - 2, inputs_ + 2 + units_});
    const View<T> hidden = hidden_part(joined);
    const LayerTrace<T> trace{
        hidden.slice({window.width, window.size()}), joined,
        scratch.matrix<T>(window.size(), kernel_.kept_size * padded<T>(units_))};
    join_inputs(window, inputs, joined);
    for (Index i = 0; i < window.width; ++i) copy_lines(state.row(i), units_, hidden.row(i));

    const Nets nets = take_nets(window.width, scratch);
    for (const View<T>& net : {nets.drive, nets.echo})
      clear(net.columns({0, gates_ + line_size<T>}));
    const View<const T> weights = all_weights(parameters);
    for (Index t = 0; t < window.steps; ++t) {
      if (t % 16 == 15 || units_ > 256) check_interrupt();
      const CellStep<T> step = cell_step(window, t, trace, nets, 0, state);
      const View<T> rows = joined.slice({block_start(window, t), step.outputs.rows});
      for_parts(step.drive, step.echo, [&](Range part, View<T> net) {
        Product<T>(rows.columns(part), weights.slice(part), net).run();
      });
      kernel_.forward(step);
    }
    for (Index i = 0; i < window.width; ++i)
      copy_lines(trace.outputs.row(window.last_row(i)), units_, state.row(i));
    return trace;
  }

  // Deltas join the gradient a few steps at a time, while they are still in the cache.
  void backward(const T* transposes, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, T* gradient, Workspace& scratch) const override {
    const Index capacity = std::max<Index>(128, window.width);
    const Nets deltas = take_nets(capacity, scratch);
    for (Index end = window.steps, first = end; end > 0; end = first) {
      check_interrupt();
      while (first > 0 && block_start(window, end) - block_start(window, first - 1) <= capacity)
        --first;
      const Index origin = block_start(window, first);
      for (Index t = end - 1; t >= first; --t)
        step_back(transposes, window, t, trace, errors, deltas, block_start(window, t) - origin);
      const View<T> rows = trace.inputs.slice({origin, block_start(window, end) - origin});
      for_parts(deltas.drive, deltas.echo, [&](Range part, View<T> found) {
        Product<T>(transposed(rows.columns(part)), found.slice({0, rows.rows}),
                   all_weights(gradient).slice(part))
            .accumulate()
            .run();
      });
    }
  }

 private:
  struct Nets {
    View<T> drive, echo;
  };

  Nets take_nets(Index rows, Workspace& scratch) const {
    const auto take = [&] {
      return scratch.matrix<T>(rows, gates_ + line_size<T>).columns({0, gates_});
    };
    const View<T> drive = take();
    return {drive, cell_ == Cell::gru ? take() : drive};
  }

  // Calls `body(columns of the trace, their net inputs)`. Only a GRU must keep the two halves
  // apart.
  template <class Body>
  void for_parts(View<T> drive, View<T> echo, Body body) const {
    if (cell_ != Cell::gru) return body(Range{0, inputs_ + 2 + units_}, drive);
    body(Range{0, inputs_ + 1}, drive);
    body(Range{inputs_ + 1, 1 + units_}, echo);
  }

  template <class S>
  View<S> all_weights(S* parameters) const {
    return input_weights_.in(parameters).slice({0, inputs_ + 2 + units_});
  }
  View<T> hidden_part(View<T> joined) const { return joined.columns({inputs_ + 2, units_}); }

  void join_inputs(const Window& window, View<const T> inputs, View<T> joined) const {
    for (Index t = 0; t < window.steps; ++t) {
      const Range rows = window.step(t);
      const Index first = block_start(window, t), count = block_start(window, t + 1) - first;
      for (Index i = 0; i < count; ++i) {
        T* const row = joined.row(first + i);
        // A span that has ended has no deltas here, so any finite inputs will do.
        copy_lines(inputs.row(rows.first + (i < rows.count ? i : 0)), inputs_, row);
        row[inputs_] = row[inputs_ + 1] = 1;
      }
    }
  }

  CellStep<T> cell_step(const Window& window, Index t, const LayerTrace<T>& trace, const Nets& nets,
                        Index first_net, View<T> state) const {
    const Range rows = window.step(t);
    return {nets.drive.slice({first_net, rows.count}),
            nets.echo.slice({first_net, rows.count}),
            hidden_part(trace.inputs).slice({block_start(window, t), rows.count}),
            trace.outputs.slice(rows),
            trace.kept.slice(rows),
            state.columns({padded<T>(units_), units_}),
            {},
            state.slice({0, rows.count}).columns({0, units_})};
  }

  void step_back(const T* transposes, const Window& window, Index t, const LayerTrace<T>& trace,
                 const LayerErrors<T>& errors, const Nets& deltas, Index first_delta) const {
    const Range rows = window.step(t);
    CellStep<T> step = cell_step(window, t, trace, deltas, first_delta, errors.carried);
    step.from_above = errors.outputs.slice(rows);
    kernel_.backward(step);
    const Range ended{rows.count, block_start(window, t + 1) - block_start(window, t) - rows.count};
    for_parts(step.drive, step.echo, [&](Range, View<T> found) { clear(found.slice(ended)); });

    Product<T> to_earlier(step.echo, to_earlier_.in(transposes), step.from_later);
    (cell_ == Cell::gru ? to_earlier.accumulate() : to_earlier).run();
    if (to_inputs_.rows > 0)
      Product<T>(step.drive, to_inputs_.in(transposes), errors.inputs.slice(rows)).run();
    if (errors.norms) write_norms(step.drive, errors.norms + rows.first);
  }

  Cell cell_;
  CellKernel<T> kernel_;
  Index inputs_, units_, gates_, lead_;
  Segment input_weights_, biases_, recurrent_weights_, to_earlier_, to_inputs_;
};

}  // namespace

template <class T>
std::shared_ptr<const SequenceLayer<T>> make_recurrent_layer(const LayerSite<T>& site, Cell cell) {
  return std::make_shared<RecurrentLayer<T>>(site, cell);
}

template std::shared_ptr<const SequenceLayer<float>> make_recurrent_layer(const LayerSite<float>&,
                                                                          Cell);
template std::shared_ptr<const SequenceLayer<double>> make_recurrent_layer(const LayerSite<double>&,
                                                                           Cell);

}  // namespace ncfast
