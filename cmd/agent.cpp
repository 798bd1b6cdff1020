#include "sonde/agent/agent.h"

#include "sonde/agent/owner.h"
#include "sonde/agent/pyroscope.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class Agent : public Command {
 public:
  void declare(OptionTable& options) override {
    record::RecorderOptions& recorder = agent_.recorder;
    options.text({0, "dir", "DIR", "the folder for the files"}, agent_.folder);
    options.parsed({0, "interval", "TIME", "the time that each file covers (default: 10s)"}, agent_.interval_nanos,
                   agent::parse_interval);
    options.value({0, "keep", "SIZE|TIME", "bound the folder, as in 500M or 12h; give one of each for both"},
                  [this](std::string_view text) { return agent_.keep.parse(text); });
    options.repeatable();
    options.value({0, "label", "KEY=VALUE", "put this on every sample; may be repeated"},
                  [this](std::string_view text) -> Status {
                    agent_.labels.push_back(SONDE_TRY(agent::parse_users_label(text)));
                    return {};
                  });
    options.repeatable();
    options.parsed({0, "duration", "TIME", "stop after this long"}, agent_.duration_nanos, record::parse_time_limit);

    options.flag({'a', "all-cpus", "", "everything on every CPU (the default)"}, recorder.target.all_cpus);
    options.ids({'p', "pid", "PID,...", "only these running processes"}, recorder.target.target.pids);
    declare_tree(options, recorder.target.target.descendants);
    options.text({'G', "cgroup", "NAME", "only tasks in this cgroup, and in those below it"}, cgroup_);
    options.parsed({'F', "freq", "HZ", "samples a second on each busy CPU (default: 19)"}, recorder.sampling.frequency,
                   record::parse_frequency);
    options.parsed({'m', "mmap-pages", "SIZE", "the ring of each CPU, in pages or as in 4M"},
                   recorder.sampling.ring_bytes, record::parse_ring_size);
    options.parsed(unwinder_option(), recorder.unwinder, record::parse_unwinder);
    declare_fleet(options);
  }

  Result<int> run(Invocation& invocation) override {
    if (!invocation.operands.empty())
      return usage_error("the agent watches what is running already, and takes no command")
          .with_hint("name its folder with --dir, and a process with -p");
    if (agent_.folder.empty())
      return usage_error("name a folder with --dir").with_hint("as in 'sonde agent --dir /var/lib/sonde'");
    if (!cgroup_.empty()) agent_.recorder.events.cgroups = {cgroup_};
    sign_recording(invocation, agent_.recorder);
    SONDE_TRY(agent::run_agent(agent_, invocation.console));
    return 0;
  }

 private:
  void declare_fleet(OptionTable& options) {
    agent::PushOptions& push = agent_.push;
    options.parsed({0, "push", "URL", "send each interval to this Pyroscope"}, push.url, agent::ingest_url);
    options.text({0, "push-token-file", "FILE", "with the bearer token in this file"}, push.token_file);
    options.text({0, "push-user", "NAME", "or as this user"}, push.user);
    options.text({0, "push-password-file", "FILE", "whose password is in this file"}, push.password_file);
    options.text({0, "push-tenant", "ID", "for this tenant (X-Scope-OrgID)"}, push.tenant);
    options.text({0, "push-ca-file", "FILE", "trust these authorities, and not the system's"}, push.ca_file);
    options.parsed({0, "listen", "[ADDRESS:]PORT", "serve profiles and /metrics, on loopback by default"},
                   agent_.listen, agent::ListenAddress::parse);
  }

  agent::AgentOptions agent_;
  std::string cgroup_;
};

}  // namespace

CommandInfo agent_command() {
  return {"agent", "Keep sampling the machine, into a folder and for a fleet's store", "--dir DIR [OPTIONS]",
          create<Agent>};
}

}  // namespace sonde::cmd
