#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/perfetto/config.h"

namespace sonde::perfetto {
namespace {

constexpr std::pair<std::string_view, std::string_view> kKernelCategories[] = {
    {"binder_driver", "binder/binder_transaction* binder/binder_set_priority"},
    {"binder_lock", "binder/binder_lock binder/binder_locked binder/binder_unlock"},
    {"camera", "lwis/*"},
    {"disk",
     "ext4/ext4_da_write_begin ext4/ext4_da_write_end ext4/ext4_sync_file_* f2fs/f2fs_sync_file_* "
     "f2fs/f2fs_write_begin f2fs/f2fs_write_end block/block_bio_queue block/block_bio_complete "
     "block/block_rq_issue block/block_rq_complete ufs/ufshcd_command"},
    {"freq",
     "power/cpu_frequency* power/gpu_frequency power/clock_* power/suspend_resume clk/clk_set_rate "
     "clk/clk_enable clk/clk_disable cpuhp/cpuhp_enter cpuhp/cpuhp_exit msm_bus/*"},
    {"gfx", "mdss/* mali/* sde/* dpu/* g2d/* panel/*"},
    {"i2c", "i2c/* smbus/*"},
    {"idle", "power/cpu_idle"},
    {"ion", "kmem/ion_alloc_buffer_start"},
    {"irq", "irq/* ipi/*"},
    {"irqoff", "preemptirq/irq_*"},
    {"load", "cpufreq_interactive/*"},
    {"membus", "memory_bus/*"},
    {"memory", "kmem/rss_stat kmem/ion_heap_* ion/ion_stat dmabuf_heap/dma_heap_stat gpu_mem/gpu_mem_total"},
    {"memreclaim",
     "vmscan/mm_vmscan_direct_reclaim_* vmscan/mm_vmscan_memcg_reclaim_* vmscan/mm_vmscan_kswapd_* "
     "lowmemorykiller/*"},
    {"mmc", "mmc/*"},
    {"pagecache", "filemap/*"},
    {"preemptoff", "preemptirq/preempt_*"},
    {"regulators", "regulator/*"},
    {"sched",
     "sched/sched_switch sched/sched_waking sched/sched_blocked_reason sched/sched_pi_setprio "
     "sched/sched_process_exit task/task_newtask task/task_rename oom/oom_score_adj_update cgroup/cgroup_attach_task "
     "cgroup/cgroup_mkdir cgroup/cgroup_rmdir"},
    {"sync", "sync/* fence/* dma_fence/*"},
    {"thermal", "thermal/thermal_temperature thermal/cdev_update"},
    {"workq", "workqueue/*"},
};

constexpr std::string_view kUserSpaceCategories =
    "adb aidl am audio bionic core_services dalvik database hal input network nnapi pdx pm power res rro rs sm ss "
    "vibrator video view webview wm";

}  // namespace

std::optional<std::vector<std::string_view>> category_events(std::string_view category) {
  for (const auto& [name, events] : kKernelCategories)
    if (name == category) return split(events, ' ');
  const auto others = split(kUserSpaceCategories, ' ');
  if (std::find(others.begin(), others.end(), category) == others.end()) return std::nullopt;
  return std::vector<std::string_view>();
}

}  // namespace sonde::perfetto
