#include <gtest/gtest.h>

#include <Eigen/SparseCore>
#include <ncfast/kmeans.hpp>
#include <sstream>

namespace ncfast {
namespace {

Eigen::MatrixXd mostly_zeros(Index rows, Index cols) {
  Eigen::MatrixXd x(rows, cols);
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < cols; ++j) x(i, j) = (i + 2 * j) % 3 == 0 && i != 3 ? 1.0 + i * j + i : 0;
  return x;
}

KMeans<double> clusters_of(const Table& x) {
  KMeansOptions options;
  options.n_clusters = 3;
  options.random_state = 1;
  KMeans<double> model(options);
  model.fit(x);
  return model;
}

template <class Printable>
std::string printed(const Printable& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

void expect_cells(const Table& table, const Eigen::MatrixXd& expected) {
  ASSERT_EQ(table.rows, expected.rows());
  ASSERT_EQ(table.cols, expected.cols());
  for (Index i = 0; i < table.rows; ++i)
    for (Index j = 0; j < table.cols; ++j) EXPECT_EQ(table.at(i, j), expected(i, j));
}

static_assert(sizeof(Array<float>) == 2 * sizeof(Index) + sizeof(std::vector<float>),
              "callers and the library must agree on the layout");
static_assert(std::is_nothrow_move_assignable_v<Array<float>>);

TEST(EigenResults, ReadAsMatrices) {
  const Eigen::MatrixXd x = mostly_zeros(30, 4);
  const KMeans<double> model = clusters_of(x);
  const Array<double> a = model.centers();
  const Eigen::MatrixXd m = model.centers();
  for (Index i = 0; i < a.size(); ++i) EXPECT_EQ(m(i / 4, i % 4), a[i]);

  EXPECT_EQ(printed(model.centers()), printed(m));
  EXPECT_TRUE(model.centers().row(1) == m.row(1));
  EXPECT_TRUE(a.col(2) == m.col(2));
  EXPECT_EQ((a - m).norm(), 0);
  EXPECT_TRUE((x * a.transpose()).isApprox(x * m.transpose()));
  EXPECT_TRUE((a * x.row(0).transpose()).isApprox(m * x.row(0).transpose()));

  const Eigen::VectorXi labels = model.predict(x);
  EXPECT_TRUE(Eigen::VectorXi(model.predict(x)) == labels);
  EXPECT_EQ(std::vector<int>(labels.data(), labels.data() + 30), model.labels());
  EXPECT_EQ((model.predict(x).array() == 0).count(), (labels.array() == 0).count());
}

TEST(EigenResults, AreWrittenAsMatrices) {
  const Eigen::MatrixXd m = mostly_zeros(12, 12);
  Array<double> a = m;
  a = a * a;
  a.row(0) *= 2;
  a += m;
  Eigen::MatrixXd expected = m * m;
  expected.row(0) *= 2;
  expect_cells(a, expected + m);

  const Array<double> small = m.topRows(2);
  a = small;
  expect_cells(a, m.topRows(2));
}

TEST(EigenResults, ConvertToOtherScalars) {
  const Eigen::MatrixXd m = mostly_zeros(5, 4);
  const Array<float> a = m;
  const Eigen::MatrixXd initialised = a;
  expect_cells(initialised, m);
  expect_cells(Eigen::MatrixXd(a), m);
  Eigen::MatrixXd assigned;
  assigned = a;
  expect_cells(assigned, m);
  Eigen::MatrixXi wider = Eigen::MatrixXi::Zero(5, 6);
  wider.rightCols(4) = a;
  expect_cells(wider.rightCols(4), m);
}

template <class Sparse>
void expect_sparse_tables() {
  const Eigen::MatrixXd dense = mostly_zeros(7, 5);
  Sparse sparse = dense.cast<typename Sparse::Scalar>().sparseView();
  EXPECT_TRUE(Table(sparse).sparse());
  expect_cells(sparse, dense);
  expect_cells(sparse.transpose(), dense.transpose());
  sparse.reserve(std::vector<int>(sparse.outerSize(), 2));
  ASSERT_FALSE(sparse.isCompressed());
  expect_cells(sparse, dense);
}

TEST(SparseInput, HasAnyOrderIndexAndCompression) {
  expect_sparse_tables<Eigen::SparseMatrix<double>>();
  expect_sparse_tables<Eigen::SparseMatrix<double, Eigen::RowMajor>>();
  expect_sparse_tables<Eigen::SparseMatrix<float, Eigen::RowMajor, std::int64_t>>();
}

TEST(SparseInput, CompressedRowsAreNotCopied) {
  const Eigen::MatrixXd dense = mostly_zeros(7, 5);
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = dense.sparseView();
  EXPECT_EQ(Table(sparse).data, sparse.valuePtr());
  expect_cells(sparse.middleRows(2, 4), dense.middleRows(2, 4));
}

TEST(SparseInput, GivesTheAnswersOfDenseInput) {
  const Eigen::MatrixXd dense = mostly_zeros(30, 4);
  const Eigen::SparseMatrix<double> sparse = dense.sparseView();
  const KMeans<double> model = clusters_of(sparse);
  EXPECT_TRUE(model.centers().isApprox(clusters_of(dense).centers()));
  EXPECT_TRUE(model.predict(sparse) == model.predict(dense));
}

}  // namespace
}  // namespace ncfast
