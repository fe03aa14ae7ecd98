#include <wavecast/simulator.h>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

namespace sim = wavecast::simulator;

namespace {

sim::Launch row_sums(const std::string& arch, int rows, std::vector<sim::Argument> args) {
  const int wave_size = arch == "gfx1250" ? 32 : 64;
  return {.kernel = KERNEL,
          .arch = arch,
          .params = {{"COLUMNS", 256}},
          .grid = (rows + 15) / 16,
          .block = 4 * wave_size,
          .args = std::move(args)};
}

}  // namespace

TEST_CASE("row_sums adds up rows that end within a tile") {
  const std::string arch = GENERATE("gfx942", "gfx950", "gfx1250");
  const int rows = 37, columns = 201;
  std::vector<float> x(rows * columns), sums(rows), expected(rows);
  for (int i = 0; i < rows * columns; ++i) {
    x[i] = static_cast<float>(i % 13);
    expected[i / columns] += x[i];
  }

  const sim::Report report =
      sim::run(row_sums(arch, rows, {{"x", x}, {"sums", sums}, {"rows", rows}, {"columns", columns}}));

  INFO(report);
  CHECK(report.clean);
  CHECK(sums == expected);
  CHECK(report.registers.spilled_vgprs == 0);
}

TEST_CASE("wavecast finds an output that is too short") {
  const int rows = 16, columns = 256;
  std::vector<float> x(rows * columns), sums(rows - 1);

  const sim::Report report =
      sim::run(row_sums("gfx950", rows, {{"x", x}, {"sums", sums}, {"rows", rows}, {"columns", columns}}));

  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].kind == "out-of-bounds");
}

TEST_CASE("row_sums keeps memory busy at full size") {
  const int rows = 1 << 20, columns = 256;
  const sim::Shape x{"f32", {rows, columns}}, sums{"f32", {rows}};

  const sim::Report report =
      sim::predict(row_sums("gfx950", rows, {{"x", x}, {"sums", sums}, {"rows", rows}, {"columns", columns}}));

  INFO(report);
  CHECK(report.timing->bottleneck == "hbm");
}
