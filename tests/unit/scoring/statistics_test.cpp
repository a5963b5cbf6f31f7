#include <algorithm>
#include <bit>

#include "scoring/correlation.h"
#include "scoring/outcome_table.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

// Check values are given to nine decimals.
doctest::Approx near(double value) {
  return doctest::Approx(value).epsilon(1e-9);
}

bool close(double a, double b) {
  return std::abs(a - b) < 1e-9;
}

int draw(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

// Few different values, so that there are ties.
std::vector<Point> draw_points() {
  std::vector<Point> points(draw(2, 8));
  for (Point& point : points) point = {draw(0, 4) / 4.0, draw(0, 4) / 4.0};
  return points;
}

std::vector<Point> points_of(const OutcomeTable& table) {
  std::vector<Point> points(table.both_pass, {1, 1});
  points.insert(points.end(), table.sandbox_only, {1, 0});
  points.insert(points.end(), table.real_only, {0, 1});
  points.insert(points.end(), table.both_fail, {0, 0});
  return points;
}

TEST_CASE("Wilson's interval") {
  CHECK(wilson_interval(8, 10)->low == near(0.490162472));
  CHECK(wilson_interval(8, 10)->high == near(0.943317849));
  CHECK(wilson_interval(0, 7)->low == 0);
  CHECK(wilson_interval(7, 7)->high == 1);
  CHECK_FALSE(wilson_interval(0, 0));
}

TEST_CASE("Student's quantiles are those of the tables") {
  CHECK(student_quantile(1) == near(12.706204736));
  CHECK(student_quantile(2) == near(4.302652730));
  CHECK(student_quantile(5) == near(2.570581836));
  CHECK(student_quantile(30) == near(2.042272456));
  CHECK(student_quantile(1000) == near(1.962339081));
}

TEST_CASE("kappa, MCC and McNemar's test") {
  const OutcomeTable table{40, 6, 2, 52};
  CHECK(*table.agreement() == near(0.92));
  CHECK(*table.kappa() == near(0.837925446));
  CHECK(*table.mcc() == near(0.840690417));
  CHECK(*table.mcnemar_p() == near(0.2890625));

  const OutcomeTable all_pass{10, 0, 0, 0};
  CHECK(all_pass.kappa().undefined().reason == "every outcome is the same");
  CHECK_FALSE(all_pass.mcc());
  CHECK(*all_pass.mcnemar_p() == 1);
  CHECK_FALSE(OutcomeTable{}.mcnemar_p());
}

TEST_CASE("McNemar's test holds where 2 to the n does not fit a double") {
  CHECK(*OutcomeTable{0, 1000, 1001, 0}.mcnemar_p() == near(1));
  CHECK(*OutcomeTable{0, 950, 1050, 0}.mcnemar_p() == near(0.026824146));
}

TEST_CASE("Fisher's interval") {
  CHECK(std::abs(fisher_interval(0.976, 6)->low - 0.791) < 0.0005);
  CHECK(std::abs(fisher_interval(0.976, 6)->high - 0.997) < 0.0005);
  CHECK(fisher_interval(1.0, 6)->low == 1);
  CHECK_FALSE(fisher_interval(0.976, 3));
}

TEST_CASE("a constant side has no correlation, and the reason names it") {
  const auto reason = [](const std::vector<Point>& points) {
    return pearson(points).undefined().reason;
  };
  CHECK(reason({{0.1, 0}, {0.1, 1}, {0.1, 2}}) == "the sandbox's scores are constant");
  CHECK(reason({{0, 0.1}, {1, 0.1}, {2, 0.1}}) == "the real scores are constant");
  CHECK(reason({{0, 1}}) == "it takes at least 2 points");
}

TEST_CASE("PPI++") {
  std::vector<double> sandbox_only(1000, 0);
  std::fill_n(sandbox_only.begin(), 480, 1);
  const PoweredEstimate found = prediction_powered_mean(points_of({40, 6, 2, 52}), sandbox_only);
  CHECK(*found.lambda == near(0.752749699));
  CHECK(*found.real_mean.value == near(0.435054994));
  CHECK(found.real_mean.interval->low == doctest::Approx(0.37719213).epsilon(1e-8));
  CHECK(found.real_mean.interval->high == doctest::Approx(0.49291786).epsilon(1e-8));

  SUBCASE("gives no weight to a sandbox that is constant or contrary") {
    const PoweredEstimate constant =
        prediction_powered_mean(points_of({3, 1, 0, 0}), std::vector<double>(5, 1));
    CHECK(*constant.lambda == 0);
    CHECK(*constant.real_mean.value == 0.75);
    CHECK(*prediction_powered_mean(points_of({0, 5, 5, 0}), sandbox_only).lambda == 0);
  }
  CHECK_FALSE(prediction_powered_mean(points_of({40, 6, 2, 52}), {}).lambda);
}

TEST_CASE("a mean of single values has the textbook interval") {
  const Estimate mean = clustered_mean(std::vector<Cluster>{{1, 1}, {1, 2}, {1, 3}});
  CHECK(*mean.standard_error == near(1 / std::sqrt(3)));
  CHECK(mean.interval->high == near(2 + 4.302652730 / std::sqrt(3)));
  CHECK_FALSE(clustered_mean(std::vector<Cluster>{{4, 3}}).interval);
  CHECK_FALSE(clustered_mean(std::vector<Cluster>(3, {1, 0.1})).interval);
  CHECK(clustered_mean(std::vector<Cluster>(2, {1, 1e308})).value.undefined().reason ==
        "the numbers are too large");
}

TEST_CASE("trials that only repeat their task's outcome do not narrow a rate's interval") {
  for (const uint64_t trials : {1, 20}) {
    std::vector<Cluster> tasks(10, {trials, static_cast<double>(trials)});
    CHECK(clustered_rate(tasks).interval->low == near(wilson_interval(10, 10)->low));
    tasks[0].sum = tasks[1].sum = 0;
    CHECK(clustered_rate(tasks).interval->low == near(0.490162472));
  }
  CHECK(clustered_rate(std::vector<Cluster>(5, {10, 8})).interval->low ==
        near(wilson_interval(40, 50)->low));
}

TEST_CASE("the bootstrap finds the standard error of a mean") {
  const auto share_of_even = [](std::span<const size_t> drawn) -> Statistic<double> {
    return ratio(std::ranges::count_if(drawn, [](size_t i) { return i % 2 == 0; }), drawn.size());
  };
  const Interval found = *bootstrap_interval(400, share_of_even);
  CHECK(std::abs(found.low - (0.5 - normal_quantile * 0.025)) < 0.005);
  CHECK(std::abs(found.high - (0.5 + normal_quantile * 0.025)) < 0.005);
  CHECK_FALSE(bootstrap_interval(4, share_of_even));
  CHECK_FALSE(bootstrap_interval(9, [](std::span<const size_t> drawn) -> Statistic<double> {
    if (drawn[0] < 3) return Undefined{};
    return 1.0;
  }));
}

TEST_CASE("pass@k and pass^k are shares of all choices of k trials") {
  check_property([] {
    const int trials = draw(1, 8);
    const int passed = draw(0, trials);
    const int k = draw(1, trials);
    Cluster any;
    Cluster all;
    for (unsigned chosen = 0; chosen < 1U << trials; ++chosen) {
      if (std::popcount(chosen) != k) continue;
      const int passes = std::popcount(chosen & ((1U << passed) - 1));
      any.add(passes > 0 ? 1 : 0);
      all.add(passes == k ? 1 : 0);
    }
    const std::vector<Cluster> task{{static_cast<uint64_t>(trials), static_cast<double>(passed)}};
    RC_ASSERT(close(*pass_at_k(task, k), ratio(any.sum, any.count)));
    RC_ASSERT(close(*pass_hat_k(task, k), ratio(all.sum, all.count)));
    RC_ASSERT(!pass_at_k(task, trials + 1));
  });
}

TEST_CASE("a rate's interval holds the rate, within 0 to 1") {
  check_property([] {
    std::vector<Cluster> tasks(draw(2, 6));
    for (Cluster& task : tasks) {
      const int trials = draw(1, 5);
      task = {static_cast<uint64_t>(trials), static_cast<double>(draw(0, trials))};
    }
    const Estimate rate = clustered_rate(tasks);
    const auto [low, high] = *rate.interval;
    RC_ASSERT(low < high);
    RC_ASSERT(std::ranges::is_sorted(std::vector{0.0, low, *rate.value, high, 1.0}));
  });
}

TEST_CASE("MMRV is what its definition gives") {
  check_property([] {
    const std::vector<Point> points = draw_points();
    double sum = 0;
    for (const Point& i : points) {
      double worst = 0;
      for (const Point& j : points) {
        if ((i.sandbox > j.sandbox) != (i.real > j.real)) {
          worst = std::max(worst, std::abs(i.real - j.real));
        }
      }
      sum += worst;
    }
    RC_ASSERT(close(*mmrv(points), ratio(sum, points.size())));
  });
}

TEST_CASE("r is symmetric, and keeps its size on another scale") {
  check_property([] {
    std::vector<Point> points = draw_points();
    const Statistic<double> r = pearson(points);
    RC_PRE(static_cast<bool>(r));
    for (Point& point : points) point = {1e6 - 100 * point.real, point.sandbox};
    RC_ASSERT(close(*pearson(points), -*r));
  });
}

TEST_CASE("MCC is r over the outcomes, and kappa is no larger") {
  check_property([] {
    OutcomeTable table;
    for (int pairs = draw(2, 30); pairs > 0; --pairs) table.add(draw(0, 1) == 1, draw(0, 1) == 1);
    RC_PRE(static_cast<bool>(table.mcc()));
    RC_ASSERT(close(*table.mcc(), *pearson(points_of(table))));
    RC_ASSERT(std::abs(*table.kappa()) <= std::abs(*table.mcc()) + 1e-9);
  });
}

}  // namespace
}  // namespace reprise
