#include "kernels/cells.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

// One vector of units of one sequence.
template <class T>
struct Place {
  const CellStep<T>& step;
  Index row, col;

  NCFAST_INLINE T* in(View<T> view) const { return &view(row, col); }
  NCFAST_INLINE T* gate(View<T> view, int k) const { return in(view) + k * step.outputs.cols; }
  NCFAST_INLINE T* kept(int k) const { return in(step.kept) + k * padded<T>(step.outputs.cols); }
  NCFAST_INLINE Vec<T> error() const {
    return load(&step.from_above(row, col)) + load(in(step.from_later));
  }
};

// A gate's last vector spills into the next gate. Going from right to left, and through the gates
// in order, each spill is overwritten by the values that belong there.
template <class T, class Body>
NCFAST_INLINE void for_places(const CellStep<T>& shared, Body body) {
  const CellStep<T> step = shared;  // A copy cannot alias what is stored.
  for (Index i = 0; i < step.outputs.rows; ++i)
    for (Index j = padded<T>(step.outputs.cols) - lanes<T>; j >= 0; j -= lanes<T>)
      body(step, Place<T>{step, i, j});
}

// The last gate's spill is zeros, but may stop short of the line's end.
template <class T>
NCFAST_INLINE void clear_last_line(View<T> deltas) {
  const Index whole = deltas.cols / line_size<T> * line_size<T>;
  const View<T> rest = deltas.columns({whole, deltas.cols - whole});
  for_vectors(rest, [&](Index i, Index j) { store(&rest(i, j), Vec<T>{}); });
}

template <class T>
void elman_forward(const CellStep<T>& step) {
  for_places(step,
             [](auto& s, auto at) { store(at.in(s.outputs), vtanh(load(at.in(s.input_term)))); });
}

template <class T>
void elman_backward(const CellStep<T>& step) {
  for_places(step, [](auto& s, auto at) {
    const Vec<T> h = load(at.in(s.outputs));
    store(at.in(s.input_term), at.error() * (1 - h * h));
  });
}

template <class T>
void gru_forward(const CellStep<T>& step) {
  for_places(step, [](auto& s, auto at) {
    for (int k = 0; k < 2; ++k)
      store(at.kept(k),
            vlogistic(load(at.gate(s.input_term, k)) + load(at.gate(s.recurrent_term, k))));
  });
  for_places(step, [](auto& s, auto at) {
    const Vec<T> reset = load(at.kept(0)), update = load(at.kept(1));
    const Vec<T> recurrent = load(at.gate(s.recurrent_term, 2));
    const Vec<T> candidate = vtanh(load(at.gate(s.input_term, 2)) + reset * recurrent);
    store(at.kept(2), candidate);
    store(at.kept(3), recurrent);
    store(at.in(s.outputs), candidate + update * (load(at.in(s.previous)) - candidate));
  });
}

template <class T>
void gru_backward(const CellStep<T>& step) {
  clear_last_line(step.input_term);
  clear_last_line(step.recurrent_term);
  for_places(step, [](auto& s, auto at) {
    const Vec<T> reset = load(at.kept(0)), update = load(at.kept(1)), candidate = load(at.kept(2));
    const Vec<T> error = at.error();
    const Vec<T> by_candidate = error * (1 - update) * (1 - candidate * candidate);
    const Vec<T> by_reset = by_candidate * load(at.kept(3)) * (reset - reset * reset);
    const Vec<T> by_update =
        error * (load(at.in(s.previous)) - candidate) * (update - update * update);
    store(at.gate(s.input_term, 0), by_reset);
    store(at.gate(s.input_term, 1), by_update);
    store(at.gate(s.input_term, 2), by_candidate);
    store(at.gate(s.recurrent_term, 0), by_reset);
    store(at.gate(s.recurrent_term, 1), by_update);
    store(at.gate(s.recurrent_term, 2), by_candidate * reset);
    store(at.in(s.from_later), error * update);
  });
}

// Two sweeps, because a chain of two exponentials is too long for the processor to overlap.
template <class T>
void lstm_forward(const CellStep<T>& step) {
  for_places(step, [](auto& s, auto at) {
    const Vec<T> input_gate = vlogistic(load(at.gate(s.input_term, 0)));
    const Vec<T> forget_gate = vlogistic(load(at.gate(s.input_term, 1)));
    const Vec<T> candidate = vtanh(load(at.gate(s.input_term, 2)));
    const Vec<T> previous_cell = load(at.in(s.cell_state));
    store(at.kept(0), input_gate);
    store(at.kept(1), forget_gate);
    store(at.kept(2), candidate);
    store(at.kept(3), previous_cell);
    store(at.in(s.cell_state), forget_gate * previous_cell + input_gate * candidate);
  });
  for_places(step, [](auto& s, auto at) {
    const Vec<T> output_gate = vlogistic(load(at.gate(s.input_term, 3)));
    const Vec<T> tanh_cell = vtanh(load(at.in(s.cell_state)));
    store(at.kept(4), output_gate);
    store(at.kept(5), tanh_cell);
    store(at.in(s.outputs), output_gate * tanh_cell);
  });
}

template <class T>
void lstm_backward(const CellStep<T>& step) {
  clear_last_line(step.input_term);
  for_places(step, [](auto& s, auto at) {
    const Vec<T> input_gate = load(at.kept(0)), forget_gate = load(at.kept(1)),
                 candidate = load(at.kept(2));
    const Vec<T> previous_cell = load(at.kept(3)), output_gate = load(at.kept(4)),
                 tanh_cell = load(at.kept(5));
    const Vec<T> error = at.error();
    const Vec<T> by_cell =
        load(at.in(s.cell_state)) + error * output_gate * (1 - tanh_cell * tanh_cell);
    store(at.gate(s.input_term, 0), by_cell * candidate * (input_gate - input_gate * input_gate));
    store(at.gate(s.input_term, 1),
          by_cell * previous_cell * (forget_gate - forget_gate * forget_gate));
    store(at.gate(s.input_term, 2), by_cell * input_gate * (1 - candidate * candidate));
    store(at.gate(s.input_term, 3), error * tanh_cell * (output_gate - output_gate * output_gate));
    store(at.in(s.cell_state), by_cell * forget_gate);
  });
}

// The terms of the inputs come first, so only those of the outputs wait for the step before.
template <class T, bool Apart, int Vectors>
NCFAST_INLINE void find_net_inputs(const StreamedCell<T>& cell, Index first) {
  const View<const T> weights = cell.weights;
  const Index units = cell.units, inputs = weights.rows - 2 - units;
  Tile<T, 1, Vectors> tile;
  const auto add_bias = [&](Index row) {
    tile.each([&](Vec<T>& sum, int, int j) { sum += load(&weights(row, first + j)); });
  };
  const auto write = [&](T* net) {
    tile.each([&](Vec<T> sum, int, int j) { store(net + first + j, sum); });
  };
  tile.clear();
  tile.add_product({cell.inputs, 0, 1}, &weights(0, first), weights.stride, inputs);
  add_bias(inputs);
  if constexpr (Apart) {
    write(cell.step.input_term.data);
    tile.clear();
  }
  add_bias(inputs + 1);
  tile.add_product(cell.step.previous, &weights(inputs + 2, first), weights.stride, units);
  write(cell.step.recurrent_term.data);
}

template <class T, void Forward(const CellStep<T>&), bool Apart = false>
[[gnu::flatten]] void stream_cell(const StreamedCell<T>& cell) {
  constexpr int most_lines = 8 / vectors_per_line;
  for (Index j = 0; j < cell.weights.cols; j += most_lines * line_size<T>)
    with_width<most_lines>(padded<T>(cell.weights.cols - j) / line_size<T>,
                           [&](auto vectors) { find_net_inputs<T, Apart, vectors()>(cell, j); });
  CellStep<T> step = cell.step;
  step.outputs.rows = 1;  // Known here, it removes the loops over rows.
  Forward(step);
}

// A single unit would leave all lanes but one idle, so its terms lie along them instead. Their last
// vector overlaps the one before it.
template <class T>
void read_out_row(const StreamedReadOut<T>& layer) {
  const Index depth = layer.weights.rows, last = depth - lanes<T>;
  const T *const x = layer.inputs, *const biases = layer.weights.row(depth);
  if (layer.weights.cols == 1 && last >= 0) {
    const T* const w = layer.first_column;
    Vec<T> sum =
        first_lanes<T>(-depth & (lanes<T> - 1)) ? Vec<T>{} : load(x + last) * load(w + last);
    for (Index k = 0; k < last; k += lanes<T>) sum += load(x + k) * load(w + k);
    return store(layer.outputs.data, lane_sum(sum) + load(biases));
  }
  for (Index j = 0; j < layer.weights.cols; j += lanes<T>) {
    Tile<T, 1, 1> tile;
    tile.clear();
    tile.add_product({x, 0, 1}, &layer.weights(0, j), layer.weights.stride, depth);
    store(layer.outputs.data + j, tile.sums[0][0] + load(biases + j));
  }
}

}  // namespace

template <class T>
template <Isa>
CellKernels<T> CellKernels<T>::build() {
  return {{{1, 0, elman_forward<T>, elman_backward<T>, stream_cell<T, elman_forward<T>>},
           {3, 4, gru_forward<T>, gru_backward<T>, stream_cell<T, gru_forward<T>, true>},
           {4, 6, lstm_forward<T>, lstm_backward<T>, stream_cell<T, lstm_forward<T>>}},
          read_out_row<T>};
}

NCFAST_BUILD_KERNELS(CellKernels);

}  // namespace ncfast
