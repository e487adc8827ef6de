#include "base/errors.hpp"
#include "base/float_mode.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {

template <class T>
Stream<T>::Stream(std::shared_ptr<const SequenceState<T>> model, Scaling input)
    : model_(std::move(model)),
      input_(std::move(input)),
      state_(1, model_->stack.state_size()),
      answer_(model_->stack.structure().n_outputs) {
  step(input_.mean());  // Grows the scratch to all that a step needs.
  reset();
}

template <class T>
Stream<T>::Stream(Stream&&) noexcept = default;
template <class T>
Stream<T>& Stream<T>::operator=(Stream&&) noexcept = default;
template <class T>
Stream<T>::~Stream() = default;

template <class T>
void Stream<T>::reset() {
  std::fill(state_.begin(), state_.end(), T(0));
  steps_ = 0;
}

template <class T>
const Array<T>& Stream<T>::step(const Table& x) {
  if ((x.rows != 1 && x.cols != 1) || x.rows * x.cols != input_.size() || x.sparse())
    refuse("a step must be a dense vector of ", input_.size(), " features; got ", x.rows, " x ",
           x.cols);
  Table row = x;
  row.rows = 1;
  row.cols = input_.size();
  if (x.rows > 1) row.col_step = x.row_step;

  const FlushDenormals mode;
  const Workspace::Frame frame(scratch_);
  const Stack<T>& stack = model_->stack;
  const T* const parameters = model_->parameters.data();
  const View<T> inputs = gather<T>(row, Range{0, 1}, input_, scratch_, Missing::refuse, "x");
  const Span so_far{0, 0, ++steps_};
  const Window window({&so_far, 1}, {steps_ - 1, 1}, scratch_);
  const View<T> net =
      stack.output(stack.forward(parameters, window, inputs, state_.view(), scratch_));
  model_->to_predictions(net);
  std::copy_n(net.data, net.cols, answer_.data());
  return answer_;
}

template class Stream<float>;
template class Stream<double>;

}  // namespace ncfast
