#include "sonde/tracefs/function_run.h"

#include "test_support.h"

namespace sonde::tracefs {
namespace {

Result<FunctionSettings> settings_with(const FunctionRequest& request, const std::string& configured = "") {
  return settings_for(request, [&]() -> Result<Config> {
    if (configured.empty()) return Config();
    return Config{{"ftrace.tracer", {.value = configured, .origin = "file:3"}}};
  });
}

Tracer tracer_for(const FunctionRequest& request, const std::string& configured = "") {
  const FunctionSettings settings = testing::must(settings_with(request, configured));
  EXPECT_EQ(settings.style.tracer, settings.trace.tracer);
  return settings.trace.tracer;
}

TEST(FunctionRun, OptionsChooseTheTracerBeforeTheConfigDoes) {
  EXPECT_EQ(tracer_for({}), Tracer::kFunctionGraph);
  EXPECT_EQ(tracer_for({}, "function"), Tracer::kFunction);
  EXPECT_EQ(tracer_for({.trace = {.functions = {"f"}}}), Tracer::kFunction);
  EXPECT_EQ(tracer_for({.trace = {.functions = {"f"}}}, "function_graph"), Tracer::kFunctionGraph);
  EXPECT_EQ(tracer_for({.mode = FunctionMode::kProfile}, "function"), Tracer::kFunctionGraph);
  EXPECT_EQ(tracer_for({.function_options = {"irq-info"}}, "function_graph"), Tracer::kFunction);
  EXPECT_EQ(tracer_for({.tracer = Tracer::kFunction}, "nonsense"), Tracer::kFunction);
  EXPECT_TRUE(testing::failure(settings_with({}, "nonsense")).starts_with("file:3: ftrace.tracer: 'nonsense'"));
}

TEST(FunctionRun, ReadsTheTracersOptions) {
  const FunctionSettings graph =
      testing::must(settings_with({.graph_options = {"depth=3", "thresh=9", "noirqs", "tail"}}));
  EXPECT_EQ(graph.trace.max_depth, 3U);
  EXPECT_EQ(graph.trace.threshold_micros, 9U);
  EXPECT_FALSE(graph.trace.interrupts);
  EXPECT_TRUE(graph.style.name_at_exit);
  EXPECT_FALSE(graph.style.time_and_task);
  const FunctionSettings saved = testing::must(settings_with({.output = "file", .function_options = {"call-graph"}}));
  EXPECT_TRUE(saved.trace.call_stacks);
  EXPECT_TRUE(saved.style.time_and_task && saved.style.full_precision);
}

TEST(FunctionRun, RefusesWhatCannotGoTogether) {
  const auto refuses = [](const FunctionRequest& request, std::string_view reason) {
    EXPECT_TRUE(testing::contains(testing::failure(settings_with(request)), reason)) << reason;
  };
  refuses({.graph_options = {"depth=x"}}, "has no 'depth=x'");
  refuses({.tracer = Tracer::kFunction, .graph_options = {"tail"}}, "drop -t function");
  refuses({.tracer = Tracer::kFunctionGraph, .function_options = {"irq-info"}}, "use -t function");
  refuses({.mode = FunctionMode::kLatency}, "needs a function");
  refuses({.in_nanoseconds = true}, "-n is for");
  refuses({.order = FunctionProfile::Order::kMax}, "--sort is for");
  refuses({.trace = {.pids = {1}, .all_tasks = true}}, "-a traces every process");
}

}  // namespace
}  // namespace sonde::tracefs
