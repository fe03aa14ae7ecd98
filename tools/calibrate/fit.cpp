#include "tools/calibrate/fit.h"

#include <cmath>
#include <numeric>

#include "tools/calibrate/search.h"

namespace wavecast {
namespace {

using Status = FittedNumber::Status;

// Standard deviations. Two of the first make 5%.
constexpr double kPrecise = 0.025, kUseless = 0.15, kSignificant = 3;
constexpr double kClearSteps = 5;  // between two integers, for the nearer one to count as exact
constexpr double kHiddenSide = 0.25;

double length(const Column& column) {
  return std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0));
}

double distance_moved(const Unknown& unknown, double value) {
  return std::abs(unknown.to_scale(value) - unknown.to_scale(unknown.start));
}

// What the fit leaves is noise, and the model's own error. With few observations to spare, a usual figure stands in.
Column noise_of(const Column& errors, size_t unknowns) {
  constexpr double kUsual = 0.02, kUsualWeight = 2;
  const double spare = static_cast<double>(errors.size() - std::min(errors.size(), unknowns));
  double sum = kUsualWeight * kUsual * kUsual;
  for (const double error : errors) sum += loss(error);
  Column noise;
  for (const double error : errors) noise.push_back(std::max(std::sqrt(sum / (spare + kUsualWeight)), std::abs(error)));
  return noise;
}

class Judge {
 public:
  Judge(const Problem& problem, Search& search)
      : unknowns_(problem.unknowns), search_(search), numbers_(unknowns_.size()) {
    const std::vector<Search::Slopes>& slopes = search.slopes();
    for (size_t i = 0; i < unknowns_.size(); ++i) {
      Column& column = columns_.emplace_back(side_to_judge(slopes[i], numbers_[i]));
      column.resize(search.errors().size());
      if (unknowns_[i].choices.empty()) open_.push_back(i);
    }
    noise_ =
        noise_of(search.errors(), std::ranges::count_if(columns_, [](const Column& one) { return length(one) > 0; }));
  }

  std::vector<FittedNumber> judge() && {
    for (size_t i = 0; i < unknowns_.size(); ++i) {
      if (!unknowns_[i].choices.empty()) judge_choice(i);
    }
    while (settle_some()) {
    }
    return std::move(numbers_);
  }

 private:
  // The weaker side, unless that is flat.
  static Column side_to_judge(const Search::Slopes& slopes, FittedNumber& number) {
    if (slopes.down.empty() || slopes.up.empty()) return slopes.down.empty() ? slopes.up : slopes.down;
    const double down = length(slopes.down), up = length(slopes.up);
    if (up < kHiddenSide * down) number.status = Status::at_least;
    if (down < kHiddenSide * up) number.status = Status::at_most;
    return (up < down) == (number.status == Status::fitted) ? slopes.up : slopes.down;
  }

  void leave(size_t i, std::string reason) {
    numbers_[i] = {.status = Status::unfixed, .reason = std::move(reason)};
    std::erase(open_, i);
  }

  void judge_choice(size_t i) {
    constexpr double kMisfit = 0.15;
    double noise = 0, misfit = 0;
    for (const size_t observation : search_.observations_of(i)) {
      noise = std::max(noise, noise_[observation]);
      misfit = std::max(misfit, std::abs(search_.errors()[observation]));
    }
    std::vector<double> all(unknowns_[i].choices.size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<double> losses = search_.losses_at(i, all);
    const double limit = losses[static_cast<size_t>(search_.values()[i])] + loss(kSignificant * noise);
    const auto rivals = std::ranges::count_if(losses, [&](double other) { return other < limit; });
    // Where the old value is ruled out, the best of several is still a gain.
    if (rivals > 1) numbers_[i].status = Status::rough;
    if (rivals > 1 && losses.front() < limit)
      leave(i, fmt::format("{} of the {} values tried fit alike", rivals, all.size()));
    if (misfit > kMisfit) leave(i, fmt::format("none of the {} values tried fits", all.size()));
  }

  // Takes out what is exact or else the least certain, either of which tells more about the rest.
  bool settle_some() {
    std::vector<Column> columns;
    columns.reserve(open_.size());
    for (const size_t i : open_) columns.push_back(columns_[i]);
    const std::vector<size_t> open = open_;
    const std::vector<Uncertainty> found = uncertainties(columns, noise_);
    std::optional<size_t> worst;
    const auto rank = [&](size_t place) {
      return std::pair(unknowns_[open[place]].is_documented, found[place].deviation);
    };
    for (size_t place = 0; place < open.size(); ++place) {
      const size_t i = open[place];
      const Unknown& unknown = unknowns_[i];
      const double value = search_.values()[i], deviation = numbers_[i].deviation = found[place].deviation;
      const double moved = distance_moved(unknown, value);
      if (length(columns_[i]) == 0) {
        leave(i, "no measured time depends on it");
      } else if (unknown.is_whole && kClearSteps * deviation < unknown.to_scale(value + 1) - unknown.to_scale(value)) {
        numbers_[i].deviation = 0;
        std::erase(open_, i);
      } else if (deviation > kUseless && moved < kSignificant * deviation && (!worst || rank(place) > rank(*worst))) {
        worst = place;
      }
    }
    if (open_.size() < open.size()) return true;
    if (!worst) return false;
    const auto& [deviation, partner] = found[*worst];
    leave(open[*worst], partner           ? "the data cannot tell it from " + unknowns_[open[*partner]].key
                        : deviation > 0.5 ? "the measured times hardly depend on it"
                                          : fmt::format("the data fix it only to {:.0f}%", 100 * deviation));
    return true;
  }

  const std::vector<Unknown>& unknowns_;
  Search& search_;
  std::vector<FittedNumber> numbers_;
  std::vector<Column> columns_;
  Column noise_;
  std::vector<size_t> open_;
};

}  // namespace

Fit fit(const Problem& problem, const std::function<void(double)>& progress) {
  Search search(problem);
  const Column errors_before = search.errors();
  search.run(progress);
  Fit result{Judge(problem, search).judge()};
  std::vector<size_t> kept;
  for (size_t i = 0; i < result.numbers.size(); ++i) {
    const Unknown& unknown = problem.unknowns[i];
    // A documented number that the data bear out is better than a noisy copy of it.
    const bool is_borne_out =
        unknown.is_documented && unknown.choices.empty() &&
        distance_moved(unknown, search.values()[i]) < 2 * std::min(result.numbers[i].deviation, kPrecise);
    if (result.numbers[i].status == Status::unfixed || is_borne_out) kept.push_back(i);
  }
  search.give_up(kept);
  for (size_t i = 0; i < result.numbers.size(); ++i) {
    const Unknown& unknown = problem.unknowns[i];
    FittedNumber& number = result.numbers[i];
    number.key = unknown.key;
    number.before = unknown.text(unknown.start);
    number.after = unknown.text(search.values()[i]);
    if (number.status == Status::fitted && number.deviation > kPrecise) number.status = Status::rough;
  }
  for (size_t i = 0; i < problem.observations.size(); ++i) {
    const double measured = problem.observations[i].measured_us();
    result.launches.push_back({problem.observations[i].name, measured, measured * std::exp(errors_before[i]),
                               measured * std::exp(search.errors()[i])});
  }
  return result;
}

}  // namespace wavecast
