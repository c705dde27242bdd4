// A stand-in for NVIDIA's management library. A card or a slice is a folder beside the stand-in
// sysfs, with a file for each thing that it tells. What has no file is not supported.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER = 99, SLICES = 100 };
typedef unsigned long long u64;

// Handle 0 would be NULL, so card n is n + 1, and its slice s is (n + 1) * SLICES + s.
static int text(long handle, const char *key, char *into, int size) {
  char path[4096];
  snprintf(path, sizeof path, "%s/../nvml/%ld/%s", getenv("BENCHBOT_SYSFS"), handle, key);
  FILE *file = fopen(path, "r");
  if (!file) return NOT_SUPPORTED;
  if (fgets(into, size, file)) into[strcspn(into, "\n")] = 0;
  return fclose(file);
}

static int wide(long handle, const char *key, u64 *into) {
  char digits[32] = "0";
  int status = text(handle, key, digits, sizeof digits);
  *into = strtoull(digits, NULL, 10);
  return status;
}

static int number(long handle, const char *key, unsigned *into) {
  u64 value;
  int status = wide(handle, key, &value);
  *into = value;
  return status;
}

static int error_of(long handle) {
  unsigned code;
  return number(handle, "error", &code), code;
}

int nvmlInitWithFlags(unsigned flags) { return error_of(DRIVER); }
const char *nvmlErrorString(int code) { return "error"; }
int nvmlSystemGetDriverVersion(char *s, int n) { return text(DRIVER, "version", s, n); }
int nvmlDeviceGetCount_v2(unsigned *n) { return number(DRIVER, "count", n); }
int nvmlDeviceGetHandleByIndex_v2(int i, long *h) { return error_of(*h = i + 1); }
int nvmlDeviceGetName(long h, char *s, int n) { return text(h, "name", s, n); }
int nvmlDeviceGetUUID(long h, char *s, int n) { return text(h, "uuid", s, n); }
int nvmlDeviceGetPciInfo_v3(long h, char *info) { return text(h, "address", info + 36, 32); }
int nvmlDeviceGetMigMode(long h, unsigned *now, unsigned *next) { return number(h, "mig", now); }
int nvmlDeviceGetMaxMigDeviceCount(long h, unsigned *n) { return *n = 7, OK; }
int nvmlDeviceGetUtilizationRates(long h, unsigned *rates) { return number(h, "busy", rates); }
int nvmlDeviceGetEnforcedPowerLimit(long h, unsigned *mw) { return number(h, "cap", mw); }
int nvmlDeviceGetTemperature(long h, int kind, unsigned *c) { return number(h, "heat", c); }
int nvmlDeviceGetTemperatureThreshold(long h, int kind, unsigned *c) { return *c = 87, OK; }
int nvmlDeviceGetClockInfo(long h, int kind, unsigned *mhz) { return number(h, "clock", mhz); }
int nvmlDeviceGetMaxClockInfo(long h, int kind, unsigned *mhz) { return *mhz = 1980, OK; }
int nvmlDeviceGetCurrentClocksEventReasons(long h, u64 *bits) { return wide(h, "reasons", bits); }

int nvmlDeviceGetMigDeviceHandleByIndex(long h, int i, long *slice) {
  char uuid[96];
  return text(*slice = h * SLICES + i, "uuid", uuid, sizeof uuid) ? NOT_FOUND : OK;
}

int nvmlDeviceGetCudaComputeCapability(long h, unsigned *major, unsigned *minor) {
  unsigned sm;
  int status = number(h, "sm", &sm);
  return *major = sm / 10, *minor = sm % 10, status;
}

int nvmlDeviceGetMemoryInfo_v2(long h, u64 *info) {
  return wide(h, "used", &info[4]), wide(h, "memory", &info[1]);
}

int nvmlDeviceGetViolationStatus(long h, int policy, u64 *times) {
  return wide(h, policy ? "hot_ns" : "capped_ns", &times[1]), OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long h, unsigned *count, void *into) {
  number(h, "processes", count);
  return *count && !into ? INSUFFICIENT_SIZE : OK;
}
