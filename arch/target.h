// The instruction sets that wavecast runs. CONTRIBUTING.md shows how to add one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wavecast {

// Code asks for a target's generation and never for its name, so that a new target of a known generation needs no code.
enum class Generation : uint8_t { cdna3, cdna4, cdna5 };

enum class Target : uint8_t { gfx942, gfx950, gfx1250 };

struct TargetFacts {
  std::string_view name;
  Generation generation;
  uint8_t elf_machine;  // the low byte of a code object's flags
};

// In the order of `Target`.
inline constexpr TargetFacts kTargetFacts[] = {
    {"gfx942", Generation::cdna3, 0x4c}, {"gfx950", Generation::cdna4, 0x4f}, {"gfx1250", Generation::cdna5, 0x49}};

inline constexpr auto kTargets = [] {
  std::array<Target, std::size(kTargetFacts)> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Target>(i);
  return all;
}();

constexpr const TargetFacts& facts_of(Target target) { return kTargetFacts[static_cast<size_t>(target)]; }
constexpr std::string_view target_name(Target target) { return facts_of(target).name; }
constexpr Generation generation(Target target) { return facts_of(target).generation; }
// CDNA5 has the encodings and registers of gfx12, and the others those of gfx9.
constexpr bool is_gfx12(Target target) { return generation(target) == Generation::cdna5; }
// Part of the instruction set, unlike the numbers in `Arch`: compiled code fixes it.
constexpr int wave_size(Target target) { return is_gfx12(target) ? 32 : 64; }
// A descriptor counts vector registers in blocks of so many.
constexpr int register_granule(Target target) { return is_gfx12(target) ? 16 : 8; }

constexpr std::optional<Target> find_target(std::string_view name) {
  const auto* found = std::ranges::find(kTargets, name, target_name);
  return found == kTargets.end() ? std::nullopt : std::optional(*found);
}

inline std::vector<std::string> target_names() {
  std::vector<std::string> names(kTargets.size());
  std::ranges::transform(kTargets, names.begin(), target_name);
  return names;
}

}  // namespace wavecast
