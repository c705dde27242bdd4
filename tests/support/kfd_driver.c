// Stands in for the amdgpu driver, so that the real HIP runtime can list a made-up machine's GPUs.
// It is preloaded, finds that machine beside $MACHINE_SYSFS, and can run no kernel.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static bool starts(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool is_device(const char *path) {
  return starts(path, "/dev/kfd") || starts(path, "/dev/dri");
}

static const char *in_machine(const char *path) {
  static __thread char moved[PATH_MAX];
  const char *sysfs = getenv("MACHINE_SYSFS"), *virtual = "/sys/devices/virtual/kfd";
  if (starts(path, virtual))
    snprintf(moved, sizeof moved, "%s/class/kfd%s", sysfs, path + strlen(virtual));
  else if (is_device(path) || starts(path, "/sys/class/kfd") || starts(path, "/sys/module/amdgpu"))
    snprintf(moved, sizeof moved, "%s/..%s", sysfs, path);
  else
    return path;
  return moved;
}

FILE *fopen(const char *path, const char *mode) { return NEXT(fopen)(in_machine(path), mode); }
FILE *fopen64(const char *path, const char *mode) { return NEXT(fopen64)(in_machine(path), mode); }
DIR *opendir(const char *path) { return NEXT(opendir)(in_machine(path)); }

// Every device is one sparse file in memory, which the runtime maps as the GPU's.
int open(const char *path, int flags, ...) {
  static int memory = -1;
  va_list rest;
  va_start(rest, flags);
  int file = NEXT(open)(in_machine(path), flags, va_arg(rest, int));
  va_end(rest);
  if (file < 0 || !is_device(path)) return file;
  if (memory < 0 && ftruncate(memory = memfd_create("gpu", 0), 1L << 40)) return -1;
  return dup2(memory, file);
}

int drmOpenRender(int minor) {
  char path[64];
  snprintf(path, sizeof path, "/dev/dri/renderD%d", minor);
  return open(path, O_RDWR);
}

int amdgpu_device_initialize(int file, uint32_t *major, uint32_t *minor, intptr_t *device) {
  *device = dup(file);
  return 0;
}

int amdgpu_device_get_fd(intptr_t device) { return device; }
int amdgpu_device_deinitialize(intptr_t device) { return 0; }
const char *amdgpu_get_marketing_name(intptr_t device) { return "stand-in"; }
int amdgpu_query_gpu_info(intptr_t device, void *info) { return 0; }
int drmCommandWriteRead(int file, unsigned long command, void *data, unsigned long size) { return 0; }

static void list_apertures(struct kfd_ioctl_get_process_apertures_new_args *asked) {
  struct kfd_process_device_apertures *each = (void *)asked->kfd_process_device_apertures_ptr;
  uint32_t count = 0;
  for (; count < asked->num_of_nodes; count++) {
    char path[128];
    snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%u/gpu_id", count + 1);
    FILE *file = fopen(path, "r");
    if (!file) break;
    each[count] = (struct kfd_process_device_apertures){
        .lds_base = 1UL << 48,     .lds_limit = (1UL << 48) + UINT32_MAX,
        .scratch_base = 2UL << 48, .scratch_limit = (2UL << 48) + UINT32_MAX,
        .gpuvm_base = 1UL << 24,   .gpuvm_limit = (1UL << 47) - 1,
    };
    if (fscanf(file, "%u", &each[count].gpu_id) != 1) abort();
    fclose(file);
  }
  asked->num_of_nodes = count;
}

static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *asked) {
  static uint64_t used = 1 << 20;
  asked->handle = asked->mmap_offset = used;
  used += (asked->size / 4096 + 1) * 4096;
}

static void read_clocks(struct kfd_ioctl_get_clock_counters_args *asked) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  asked->system_clock_freq = 1000000000;
  asked->system_clock_counter = now.tv_sec * asked->system_clock_freq + now.tv_nsec;
  asked->gpu_clock_counter = asked->cpu_clock_counter = asked->system_clock_counter;
}

int ioctl(int file, unsigned long request, ...) {
  static uint32_t events;
  va_list rest;
  va_start(rest, request);
  void *data = va_arg(rest, void *);
  va_end(rest);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) return NEXT(ioctl)(file, request, data);
  struct kfd_ioctl_get_version_args *version = data;
  struct kfd_ioctl_map_memory_to_gpu_args *mapping = data;
  struct kfd_ioctl_create_event_args *event = data;
  struct kfd_ioctl_wait_events_args *waiting = data;
  switch (request) {
  case AMDKFD_IOC_GET_VERSION:
    version->major_version = 1;
    version->minor_version = 14;
    break;
  case AMDKFD_IOC_GET_PROCESS_APERTURES_NEW: list_apertures(data); break;
  case AMDKFD_IOC_ALLOC_MEMORY_OF_GPU: allocate(data); break;
  case AMDKFD_IOC_GET_CLOCK_COUNTERS: read_clocks(data); break;
  case AMDKFD_IOC_MAP_MEMORY_TO_GPU: mapping->n_success = mapping->n_devices; break;
  case AMDKFD_IOC_CREATE_EVENT: event->event_id = event->event_slot_index = ++events; break;
  case AMDKFD_IOC_WAIT_EVENTS:
    usleep(1000);
    waiting->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
    break;
  }
  return 0;
}
