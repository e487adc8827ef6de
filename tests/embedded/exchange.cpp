// exchange MODEL X Y NEW_MODEL: loads a model of any kind and prints its predictions for X; then
// fits it anew to X and Y, saves it, and prints its predictions again. Tables are text: rows,
// columns, then the values. Fails if predicting one row allocates, or differs from the rest.
// exchange MODEL X: prints a float64 model's probabilities, targets or scores; X may hold words.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <ncfast/ncfast.hpp>

#include "../cpp/allocations.hpp"

namespace {

using namespace ncfast;
using Eigen::MatrixXd;

const Eigen::IOFormat one_line(17, Eigen::DontAlignCols, " ", " ", "", "", "", "\n");

// A number, "nan", or a word, which becomes the number of its level or else -1.
double read_cell(const std::string& text, const Column& column) {
  if (!column.levels || text == "nan") return std::stod(text);
  const std::vector<std::string>& names = column.levels->names;
  const auto found = std::find(names.begin(), names.end(), text);
  return found == names.end() ? -1 : column.levels->values[found - names.begin()];
}

MatrixXd read_table(const char* path, std::vector<Column> columns = {}) {
  std::ifstream file(path);
  Index rows = 0, cols = 0;
  file >> rows >> cols;
  MatrixXd table(rows, cols);
  columns.resize(cols);
  std::string text;
  for (Index i = 0; i < rows * cols && file >> text; ++i)
    table(i / cols, i % cols) = read_cell(text, columns[i % cols]);
  return table;
}

template <class Call>
void require_no_allocation(Call call) {
  const long before = allocations();
  call();
  if (allocations() != before) throw std::runtime_error("predicting one row allocated memory");
}

template <class T>
void check_single_rows(const RowModel<T>& model, const MatrixXd& x) {
  Workspace scratch = model.make_workspace();
  for (const Output output :
       {Output::values, Output::probabilities, Output::scores, Output::transform}) {
    Eigen::Matrix<T, Eigen::Dynamic, 1> out(model.output_size(output));
    if (out.size() == 0) continue;
    const Matrix<T> all = model.answer(output, x);
    for (Index i = 0; i < x.rows(); ++i) {
      require_no_allocation([&] { model.answer(output, x.row(i), out, scratch); });
      if ((out.transpose() - all.row(i)).norm() > 1e-4 * (1 + out.norm()))
        throw std::runtime_error("one row's answer differs from the table's");
    }
  }
  for (Index i = 0; i < x.rows() && model.has_winners(); ++i)
    require_no_allocation([&] { model.winner(x.row(i), scratch); });
}

template <class T>
MatrixXd predict(const Model& model, const MatrixXd& x, const MatrixXd& y) {
  if (const auto* narx = dynamic_cast<const Narx<T>*>(&model))
    return narx->template predict<MatrixXd>(y, x);
  if (const auto* network = dynamic_cast<const SequenceModel<T>*>(&model)) {
    Stream<T> stream = network->stream();
    require_no_allocation([&] { stream.step(x.row(0)); });
    const Sequences sequences(x, x.rows() / y.rows());
    const auto* classifier = dynamic_cast<const SequenceClassifier<T>*>(network);
    return classifier ? classifier->template predict<MatrixXd>(sequences)
                      : MatrixXd(network->answer(sequences));
  }
  const auto& rows = dynamic_cast<const RowModel<T>&>(model);
  check_single_rows(rows, x);
  if (const auto* classifier = dynamic_cast<const Classifier<T>*>(&rows))
    return classifier->template predict<MatrixXd>(x);
  if (dynamic_cast<const Regressor<T>*>(&rows)) return rows.answer(Output::values, x);
  if (rows.output_size(Output::transform) > 0) return rows.template transform<MatrixXd>(x);
  return rows.answer(Output::probabilities, x);
}

template <class T>
void fit(Model& model, const MatrixXd& x, const MatrixXd& y) {
  if (auto* m = dynamic_cast<Classifier<T>*>(&model)) m->fit(x, y);
  if (auto* m = dynamic_cast<Regressor<T>*>(&model)) m->fit(x, y);
  if (auto* m = dynamic_cast<Unsupervised<T>*>(&model)) m->fit(x);
  if (auto* m = dynamic_cast<Narx<T>*>(&model)) m->fit(y, x);
  if (auto* m = dynamic_cast<SequenceClassifier<T>*>(&model)) m->fit({x, x.rows() / y.rows()}, y);
  if (auto* m = dynamic_cast<SequenceRegressor<T>*>(&model)) m->fit({x, x.rows() / y.rows()}, y);
}

template <class T>
void exchange(const Model& loaded, const MatrixXd& x, const MatrixXd& y, const char* new_path) {
  const std::unique_ptr<Model> fresh = make_model(loaded.kind(), loaded.dtype());
  fresh->configure(loaded.settings());
  fit<T>(*fresh, x, y);
  fresh->save(new_path);
  std::cout << predict<T>(loaded, x, y).format(one_line)
            << predict<T>(*fresh, x, y).format(one_line);
}

void answer_words(const RowModel<double>& model, const char* path) {
  const MatrixXd x = read_table(path, model.encoder().columns());
  check_single_rows(model, x);
  for (const Output output : {Output::probabilities, Output::values, Output::scores}) {
    if (model.output_size(output) == 0) continue;
    std::cout << model.answer(output, x).format(one_line);
    return;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5) return 2;
  const std::unique_ptr<Model> model = load(argv[1]);
  if (argc == 3) {
    answer_words(dynamic_cast<const RowModel<double>&>(*model), argv[2]);
    return 0;
  }
  (model->dtype() == Dtype::float32
       ? exchange<float>
       : exchange<double>)(*model, read_table(argv[2]), read_table(argv[3]), argv[4]);
}
