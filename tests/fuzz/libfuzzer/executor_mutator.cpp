// Changes the executor's inputs a statement or an operand at a time, and keeps only changes that still decode.
#include <fmt/format.h>

#include <random>

#include "tests/fuzz/machines.h"
#include "tests/fuzz/statements.h"
#include "tests/fuzz/target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace wavecast::fuzz {
namespace {

// In each of these, '#' becomes a number and '?' a bit.
constexpr std::string_view kModifiers =
    "clamp offen idxen lds glc nt sc0 sc1 scale_offset th:TH_ATOMIC_RETURN scope:# offset:# offset0:# offset1:# mul:# "
    "div:2 op_sel:[?,?] op_sel:[?,?,?] op_sel:[?,?,?,?] op_sel_hi:[?,?,?] neg_lo:[?,?,?] neg_hi:[?,?,?] neg:[?,?,?] "
    "dst_sel:# dst_unused:# src0_sel:# src1_sel:# row_shl:# row_shr:# row_ror:# row_mirror row_bcast:31 wave_shl:1 "
    "row_share:# row_xmask:# row_mask:# bank_mask:# quad_perm:[3,?,2,?] dpp8:[7,?,5,?,3,2,?,0] bound_ctrl:1 fi:1 "
    "cbsz:# abid:# blgp:# bitop3:# byte_sel:# scale_sel:# matrix_a_fmt:# matrix_b_fmt:# matrix_a_scale:? "
    "matrix_b_scale:? matrix_a_scale_fmt:# matrix_b_scale_fmt:#";
constexpr std::string_view kOperands =
    "vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 scc null off flat_scratch src_shared_base src_shared_limit "
    "src_private_base ttmp[14:15] ttmp[8:15] ttmp15 L# # # # 1.0 -0.5 1e38 1e-40 0x7fc00000 0xff800000 0x7c00fc00";
constexpr std::string_view kNumbers =
    "0 1 2 3 4 5 7 8 15 16 31 32 33 63 64 127 255 256 1023 2047 4095 65535 -1 -3 -4 -4096 0x7fffffff 0x80000000 "
    "0xffffffff 0x7fffffffffffffff 0x8000000000000000";
constexpr std::string_view kSettings =
    "block=# block=96 block=128 grid=2 grid=3 cluster=2 lds=# scratch=# denormals=? check=0 seed=# late=# late=63 "
    "timing=1 timing=2 print=1";

class Mutator {
 public:
  Mutator(std::string_view input, unsigned seed) : random_(seed), settings_(take_line(input)) {
    for (const auto line : split(input, "\n")) lines_.emplace_back(line);
    if (lines_.empty()) lines_.emplace_back("s_nop 0");
  }

  void mutate() {
    const size_t at = below(lines_.size());
    switch (below(16)) {
      case 0: return change_settings();
      case 1:
        if (lines_.size() > 1) lines_.erase(lines_.begin() + at);
        return;
      case 2: return insert(lines_[at]);
      case 3: return std::swap(lines_[at], lines_[below(lines_.size())]);
      case 4: return insert(assignment_for(lines_[at]));
      default:
        for (int tries = 0; tries < 12; ++tries) {
          const std::string line = changed(lines_[at]);
          if (line == lines_[at] || line.find('\n') != std::string::npos || !decodes(line, target_in(settings_)))
            continue;
          lines_[at] = line;
          return;
        }
    }
  }

  void borrow_from(const Mutator& other) {
    const size_t first = below(other.lines_.size()),
                 count = 1 + below(std::min<size_t>(3, other.lines_.size() - first));
    for (size_t i = first; i < first + count; ++i) {
      if (decodes(other.lines_[i], target_in(settings_))) insert(other.lines_[i]);
    }
  }

  size_t write(uint8_t* out, size_t most) const {
    return fmt::format("{}\n{}\n", settings_, join(lines_, "\n")).copy(reinterpret_cast<char*>(out), most);
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }
  void insert(std::string line) { lines_.insert(lines_.begin() + below(lines_.size() + 1), std::move(line)); }

  std::string one_of(std::string_view choices) {
    const auto words = split(choices, " ");
    std::string word;
    for (const char c : words[below(words.size())]) {
      word += c == '#' ? number() : std::string(1, c == '?' ? "01"[below(2)] : c);
    }
    return word;
  }

  std::string number() { return below(8) == 0 ? fmt::format("{:#x}", random_()) : one_of(kNumbers); }

  void change_settings() {
    settings_ = target_name(below(4) == 0 ? kTargets[below(std::size(kTargets))] : target_in(settings_));
    for (size_t count = below(4); count > 0; --count) settings_ += " " + one_of(kSettings);
  }

  // Gives a special register, or one that is much used, an odd value.
  std::string assignment_for(std::string_view line) {
    if (below(2) == 0) return fmt::format("s_mov_b32 {}, {}", one_of("m0 exec_lo exec_hi s4 s5 s6 s7 s#"), number());
    return fmt::format("v_mov_b32 {}, {}", one_of(line.starts_with("v_") ? "v0 v1 v16 v17 v32 v33" : "v8 v9"),
                       number());
  }

  // The same number of registers as `operand` has, often at the edge of a file.
  std::string registers_like(std::string_view operand) {
    const auto bounds = split(operand, "vsa[:],");
    const auto bound = [&](size_t i) { return std::strtol(std::string(bounds[i]).c_str(), nullptr, 10); };
    const long count = bounds.size() == 2 && below(8) != 0 ? bound(1) - bound(0) + 1 : 1 + (below(8) == 0 ? 1 : 0);
    const char file = below(3) == 0 ? "vsa"[below(3)] : (operand.starts_with('s') ? 's' : 'v');
    const std::array<long, 8> starts = {
        0, 4, 8, 16, 32, 64, static_cast<long>(below(40)), (file == 's' ? 102 : 256) - count};
    const long first = starts[below(starts.size())];
    return count == 1 ? fmt::format("{}{}", file, first) : fmt::format("{}[{}:{}]", file, first, first + count - 1);
  }

  std::string changed(const std::string& line) {
    std::vector<std::string> words;
    for (const auto word : split(line, " ")) words.emplace_back(word);
    std::string& word = words[below(words.size())];
    const std::string comma = word.ends_with(',') ? "," : "";
    const std::string bare = word.substr(0, word.size() - comma.size());
    switch (&word == words.data() ? below(2) : below(9)) {
      case 0: return line + " " + one_of(kModifiers);
      case 1: words[0] = words[0].substr(0, words[0].rfind("_e")); return join(words, " ") + " " + one_of(kModifiers);
      case 2: word = one_of(kOperands) + comma; break;
      case 3: word = bare.substr(0, bare.find(':') + 1) + number() + comma; break;
      case 4: word = fmt::format(fmt::runtime(one_of("-{} |{}| -|{}| sext({}) {}.h {}.l")), bare) + comma; break;
      case 5: {
        std::string bytes = line + std::string(8, ' ');
        bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), line.size(), bytes.size()));
        return bytes;
      }
      default: word = registers_like(bare) + comma;
    }
    return join(words, " ");
  }

  std::mt19937 random_;
  std::string settings_;
  std::vector<std::string> lines_;
};

std::string_view text_of(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

}  // namespace
}  // namespace wavecast::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace wavecast::fuzz;
  Mutator mutator(text_of(data, size), seed);
  // Running takes far longer than changing, so each run tries several changes.
  for (unsigned round = 0; round <= seed % 6; ++round) mutator.mutate();
  return mutator.write(data, most);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                            size_t second_size, uint8_t* out, size_t most, unsigned seed) {
  using namespace wavecast::fuzz;
  Mutator mutator(text_of(first, first_size), seed);
  mutator.borrow_from(Mutator(text_of(second, second_size), seed));
  return mutator.write(out, most);
}
