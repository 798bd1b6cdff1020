#include "typed_events.h"

#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

struct TypedEventRow {
  std::string_view name;
  uint32_t number;
  // In the order of their numbers, from 1. $ marks text, & a kernel function, and - a number that we leave out.
  std::string_view fields;
};

constexpr std::string_view kWakeupFields = "$comm pid prio success target_cpu", kClockFields = "$name state cpu_id",
                           kRequestFields = "dev sector nr_sector bytes $rwbs $comm $cmd",
                           kIoFields = "dev sector nr_sector bytes ioprio $rwbs $comm $cmd",
                           kFenceFields = "context $driver seqno $timeline";

constexpr TypedEventRow kTypedEvents[] = {
    {"cpu_frequency", 11, "state cpu_id"},
    {"cpu_frequency_limits", 12, "min_freq max_freq cpu_id"},
    {"cpu_idle", 13, "state cpu_id"},
    {"clock_enable", 14, kClockFields},
    {"clock_disable", 15, kClockFields},
    {"clock_set_rate", 16, kClockFields},
    {"sched_wakeup", 17, kWakeupFields},
    {"sched_blocked_reason", 18, "pid &caller io_wait"},
    {"sched_waking", 20, kWakeupFields},
    {"softirq_entry", 24, "vec"},
    {"softirq_exit", 25, "vec"},
    {"softirq_raise", 26, "vec"},
    {"irq_handler_entry", 36, "irq $name"},
    {"irq_handler_exit", 37, "irq ret"},
    {"ext4_sync_file_enter", 43, "dev ino parent datasync"},
    {"ext4_sync_file_exit", 44, "dev ino ret"},
    {"block_rq_issue", 45, kRequestFields},
    {"mm_vmscan_direct_reclaim_begin", 46, "order may_writepage gfp_flags"},
    {"mm_vmscan_direct_reclaim_end", 47, "nr_reclaimed"},
    {"workqueue_execute_end", 57, "work &function"},
    {"workqueue_execute_start", 58, "work &function"},
    {"workqueue_queue_work", 59, "work &function - req_cpu cpu"},
    {"suspend_resume", 113, "$action val start"},
    {"sched_wakeup_new", 114, kWakeupFields},
    {"block_rq_complete", 125, "dev sector nr_sector errors $rwbs $cmd error"},
    {"block_rq_insert", 126, kRequestFields},
    {"task_newtask", 235, "pid $comm clone_flags oom_score_adj"},
    {"task_rename", 236, "pid $oldcomm $newcomm oom_score_adj"},
    {"sched_process_exec", 237, "$filename pid old_pid"},
    {"sched_process_exit", 238, "$comm pid tgid prio"},
    {"sched_process_fork", 239, "$parent_comm parent_pid $child_comm child_pid"},
    {"sched_process_free", 240, "$comm pid prio"},
    {"rss_stat", 313, "member size curr mm_id"},
    {"signal_deliver", 324, "code sa_flags sig"},
    {"signal_generate", 325, "code $comm group pid result sig"},
    {"oom_score_adj_update", 326, "$comm oom_score_adj pid"},
    {"sys_enter", 329, "id args"},
    {"sys_exit", 330, "id ret"},
    {"gpu_frequency", 332, "gpu_id state"},
    {"gpu_mem_total", 340, "gpu_id pid size"},
    {"thermal_temperature", 341, "id temp temp_prev $thermal_zone"},
    {"cdev_update", 342, "target $type"},
    {"cpuhp_exit", 343, "cpu idx ret state"},
    {"cpuhp_multi_enter", 344, "cpu &fun idx target"},
    {"cpuhp_enter", 345, "cpu &fun idx target"},
    {"netif_receive_skb", 360, "len $name skbaddr"},
    {"net_dev_xmit", 361, "len $name rc skbaddr"},
    {"drm_vblank_event", 409, "crtc high_prec seq time"},
    {"dma_fence_init", 414, kFenceFields},
    {"dma_fence_emit", 415, kFenceFields},
    {"dma_fence_signaled", 416, kFenceFields},
    {"dma_fence_wait_start", 417, kFenceFields},
    {"dma_fence_wait_end", 418, kFenceFields},
    {"funcgraph_entry", 437, "depth &func"},
    {"funcgraph_exit", 438, "calltime depth &func overrun rettime"},
    {"sched_migrate_task", 491, "$comm pid prio orig_cpu dest_cpu"},
    {"devfreq_frequency", 541, "$dev_name freq prev_freq busy_time total_time"},
    {"block_io_start", 546, kIoFields},
    {"block_io_done", 547, kIoFields},
};

}  // namespace

std::optional<TypedEvent> find_typed_event(std::string_view name) {
  using Kind = TypedEvent::Field::Kind;
  for (const TypedEventRow& row : kTypedEvents) {
    if (row.name != name) continue;
    TypedEvent event{row.number};
    uint32_t number = 0;
    for (const std::string_view word : split(row.fields, ' ')) {
      ++number;
      if (word.starts_with('$'))
        event.fields.push_back({word.substr(1), number, Kind::kText});
      else if (word.starts_with('&'))
        event.fields.push_back({word.substr(1), number, Kind::kFunction});
      else if (word != "-")
        event.fields.push_back({word, number, Kind::kNumber});
    }
    return event;
  }
  return std::nullopt;
}

}  // namespace sonde::perfetto
