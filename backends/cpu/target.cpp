#include "target.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace eagerly::cpu {
namespace {

// Asking the compiler rather than Highway keeps libhwy out of the link: only its headers are needed.
Target best_target() {
#ifdef __x86_64__
  __builtin_cpu_init();
  // Every processor with these also has F16C, which not every compiler can ask about.
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))) {
    return Target::kBaseline;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? Target::kAvx512 : Target::kAvx2;
#else
  return Target::kBaseline;
#endif
}

}  // namespace

std::optional<Target> choose_target() {
  const char* variable = std::getenv("EAGERLY_CPU_TARGET");  // read once, at start-up
  const std::string_view name = variable == nullptr ? "" : variable;
  if (name.empty() || name == "avx512") return best_target();
  if (name == "avx2") return std::min(Target::kAvx2, best_target());
  if (name == "baseline") return Target::kBaseline;
  return std::nullopt;
}

}  // namespace eagerly::cpu
