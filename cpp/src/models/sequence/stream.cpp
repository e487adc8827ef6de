#include "base/errors.hpp"
#include "base/float_mode.hpp"
#include "base/parallel.hpp"
#include "kernels/cells.hpp"
#include "kernels/gather.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {
namespace {

// Up to this many terms a product sums in one run, as a streamed cell does, so that both give the
// same bits. A larger layer takes long enough to hide the cost of the general path.
constexpr Index most_streamed_terms = 128;

// Whether a step is nothing but cells, one upon another, and a read-out of the last.
template <class T>
bool streams_as_cells(const Stack<T>& stack) {
  const SequenceStructure& structure = stack.structure();
  for (Index l = 0; l < stack.hidden_layers(); ++l)
    if (stack.hidden(l).inputs + 2 + stack.hidden(l).units > most_streamed_terms) return false;
  return structure.cell && stack.chains() == 1 &&
         (stack.per_step() || structure.pooling == Pooling::last);
}

// False if a value is not finite, or too large.
template <class S, class T>
bool scale_step(const void* data, Index stride, const Scaling& input, T* out) {
  bool in_range = true;
  for (Index j = 0, size = input.size(); j < size; ++j) {
    const double scaled = input.apply(static_cast<const S*>(data)[j * stride], j);
    in_range &= std::abs(scaled) <= largest_value<T>;
    out[j] = T(scaled);
  }
  return in_range;
}

}  // namespace

// Small recurrent networks have every address of a step worked out beforehand.
template <class T>
struct Stream<T>::Runner {
  Runner(std::shared_ptr<const SequenceState<T>> fitted, Scaling scaling)
      : model(std::move(fitted)),
        input(std::move(scaling)),
        state(model->stack.state_size()),
        answer(model->stack.structure().n_outputs),
        inputs(take(input.size())) {
    if (streams_as_cells(model->stack)) lay_out_cells();
  }

  View<T> answer_row() { return {answer.data(), 1, answer.rows(), answer.rows()}; }

  // Zeros that last as long as the stream.
  View<T> take(Index cols, Index rows = 1) {
    const View<T> values = scratch.matrix<T>(rows, cols);
    clear(values);
    return values;
  }

  void lay_out_cells() {
    const Stack<T>& stack = model->stack;
    const T* const parameters = model->parameters.data();
    const Cell cell = *stack.structure().cell;
    kernel = kernels<CellKernels<T>>().cells[int(cell)];
    const T* below = inputs.data;
    for (Index l = 0; l < stack.hidden_layers(); ++l) {
      const Layer<T>& layer = stack.hidden(l);
      const Index units = layer.units, room = padded<T>(units), rows = layer.inputs + 2 + units;
      const View<T> weights = take(kernel.gates * room, rows), net = take(weights.cols);
      for (Index k = 0; k < kernel.gates; ++k)
        copy(layer.weights.in(parameters).columns({k * units, units}),
             weights.columns({k * room, units}));
      const View<T> outputs{state.data() + stack.hidden_state(l).first, 1, room, room};
      cells.push_back({below,
                       units,
                       weights,
                       {net,
                        cell == Cell::gru ? take(net.cols) : net,
                        outputs,
                        outputs,
                        take(kernel.kept_size * room),
                        outputs.columns({room, room}),
                        {},
                        {}}});
      below = outputs.data;
    }
    const View<const T> top = stack.read_out().weights.in(parameters);
    const View<T> column = take(top.rows);
    for (Index i = 0; i < top.rows; ++i) column(0, i) = top(i, 0);
    read_out = {below, top, column.data, take(top.cols)};
  }

  // Other types, and the errors, are left to `gather`.
  [[gnu::noinline]] void gather_inputs(const Table& x, Index stride) {
    Table row = x;
    row.rows = 1;
    row.cols = input.size();
    row.col_step = stride;
    gather(row, Range{0, 1}, input, inputs, Missing::refuse, "x");
  }

  // Denormals are not flushed: changing the mode takes a third as long as a small cell, whose
  // biases keep its values far above them.
  void advance() {
    if (cells.empty()) return advance_layers();
    for (const StreamedCell<T>& cell : cells) kernel.stream(cell);
    find_outputs(read_out);
    model->to_predictions(read_out.outputs, answer_row());
  }

  [[gnu::noinline]] void advance_layers() {
    const FlushDenormals mode;
    const Workspace::Frame frame(scratch);
    const Stack<T>& stack = model->stack;
    const Span one_step{0, 0, 1};
    const Window window({&one_step, 1}, {0, 1}, scratch);
    const View<T> row{state.data(), 1, length(state), length(state)};
    model->to_predictions(stack.output(stack.forward(model->parameters.data(), window, inputs, row,
                                                     Traces::passing, scratch)),
                          answer_row());
  }

  std::shared_ptr<const SequenceState<T>> model;
  Scaling input;
  Buffer<T> state;
  Array<T> answer;
  Workspace scratch;
  View<T> inputs;
  CellKernel<T> kernel{};
  std::vector<StreamedCell<T>> cells;
  StreamedReadOut<T> read_out{};
  void (*find_outputs)(const StreamedReadOut<T>&) = kernels<CellKernels<T>>().read_out;
};

template <class T>
Stream<T>::Stream(std::shared_ptr<const SequenceState<T>> model, Scaling input)
    : runner_(std::make_unique<Runner>(std::move(model), std::move(input))) {
  runner_->advance();  // Grows the scratch to all that a step needs.
  reset();
}

template <class T>
Stream<T>::Stream(const Stream& other) : Stream(other.runner_->model, other.runner_->input) {
  restore(other.snapshot());
}

template <class T>
Stream<T>& Stream<T>::operator=(const Stream& other) {
  return *this = Stream(other);
}

template <class T>
Stream<T>::Stream(Stream&&) noexcept = default;
template <class T>
Stream<T>& Stream<T>::operator=(Stream&&) noexcept = default;
template <class T>
Stream<T>::~Stream() = default;

template <class T>
Index Stream<T>::n_outputs() const {
  return runner_->answer.size();
}

template <class T>
void Stream<T>::reset(const Table& initial_state) {
  Runner& runner = *runner_;
  if (initial_state.rows > 1) refuse("initial_state must be one row; got ", initial_state.rows);
  runner.model->check_states(initial_state, runner.input);
  std::fill(runner.state.begin(), runner.state.end(), T(0));
  if (initial_state.given())
    runner.model->load_state(initial_state, 0, runner.input, runner.state.data());
}

template <class T>
Array<double> Stream<T>::state() const {
  return runner_->model->raw_state(runner_->state.data(), runner_->input);
}

template <class T>
std::string Stream<T>::snapshot() const {
  return {reinterpret_cast<const char*>(runner_->state.data()), runner_->state.size() * sizeof(T)};
}

template <class T>
void Stream<T>::restore(std::string_view snapshot) {
  require(snapshot.size() == runner_->state.size() * sizeof(T),
          "this snapshot is of another network's stream");
  snapshot.copy(reinterpret_cast<char*>(runner_->state.data()), snapshot.size());
}

template <class T>
const Array<T>& Stream<T>::step(const Table& x) {
  Runner& runner = *runner_;
  if ((x.rows != 1 && x.cols != 1) || x.rows * x.cols != runner.input.size() || x.sparse())
    refuse("a step must be a dense vector of ", runner.input.size(), " features; got ", x.rows,
           " x ", x.cols);
  const Index stride = x.rows > 1 ? x.row_step : x.col_step;
  T* const inputs = runner.inputs.data;
  const bool scaled =
      x.dtype == Dtype::float32
          ? scale_step<float>(x.data, stride, runner.input, inputs)
          : x.dtype == Dtype::float64 && scale_step<double>(x.data, stride, runner.input, inputs);
  if (!scaled) runner.gather_inputs(x, stride);
  runner.advance();
  return runner.answer;
}

template <class T>
Array<T> Stream<T>::run(const Table& block) {
  Runner& runner = *runner_;
  require(block.cols == runner.input.size(), "a block of steps must have ", runner.input.size(),
          " features; got ", block.cols);
  Array<T> answers(block.rows, n_outputs());
  const std::string before = snapshot();
  try {
    with_threads(1, 0, [&] {
      for (Index t = 0; t < block.rows; ++t) {
        if (t % 16 == 0) check_interrupt();
        gather(block, Range{t, 1}, runner.input, runner.inputs, Missing::refuse, "x");
        runner.advance();
        std::copy_n(runner.answer.data(), answers.cols(), &answers(t, 0));
      }
    });
  } catch (...) {
    restore(before);
    throw;
  }
  return answers;
}

template class Stream<float>;
template class Stream<double>;

}  // namespace ncfast
