#pragma once
#include <algorithm>
#include <vector>

inline void sorted_keys(const std::vector<long>& in, std::vector<long>& out) {
  out = in;
  std::sort(out.begin(), out.end());
}
