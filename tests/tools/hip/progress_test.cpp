#include "tools/hip/session/progress.h"

#include "tests/harness/catch.h"

TEST_CASE("progress says what takes the time") {
  double now = 0;
  std::string said;
  wavecast::hip::Progress progress([&] { return now; }, [&](const std::string& line) { said += line; });
  const std::string kernel = "solve";
  SECTION("a first workgroup that goes on and on") {
    progress.begin_launch(kernel);
    for (int second = 1; second <= 15; ++second) {
      now = second;
      progress.within_launch(0);
    }
    CHECK(said.starts_with("wavecast: solve has run for 10 s, and is still in its first workgroups; with --max-run"));
    CHECK(said.find('\n') == said.size() - 1);
  }
  SECTION("many small launches") {
    for (int launch = 0; launch < 100; ++launch) {
      progress.begin_launch(kernel);
      now += 0.125;
      progress.end_launch();
    }
    CHECK(said.starts_with("wavecast: 80 launches simulated in 10 s, the latest of solve; most of that went to small"));
    CHECK(said.find("--max-run") == std::string::npos);
  }
}
