#pragma once
#include <numeric>
#include <vector>

inline void inclusive_sums(const std::vector<long>& in, std::vector<long>& out) {
  std::partial_sum(in.begin(), in.end(), out.begin());
}

inline void exclusive_sums(const std::vector<long>& in, std::vector<long>& out) {
  out[0] = 0;
  std::partial_sum(in.begin(), in.end() - 1, out.begin() + 1);
}
