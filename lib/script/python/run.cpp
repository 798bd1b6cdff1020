// Calls a script's handlers for each sample. host.py does the parts that are not done per sample.
#include <unistd.h>

#include <climits>
#include <csignal>

#include "sample_objects.h"
#include "sonde/base/text.h"
#include "sonde/script/python.h"
#include "sonde/script/syscall_names.h"

namespace sonde::embedded {
std::string_view python_host();
std::string_view python_Core();
std::string_view python_EventClass();
std::string_view python_Util();
std::string_view python_perf_trace_context();
}  // namespace sonde::embedded

namespace sonde::script {
namespace {

// The modules are built in, so that a copied binary has them. They are installed too, for scripts that look.
std::string installed_modules_root() {
  const std::unique_ptr<char, void (*)(void*)> program(::realpath("/proc/self/exe", nullptr), std::free);
  const std::string_view folder = directory_name(program ? program.get() : "");
  const std::string in_build_folder = fmt::format("{}/libexec/sonde", folder);
  return path_exists(in_build_folder) ? in_build_folder : fmt::format("{}/libexec/sonde", directory_name(folder));
}

class ScriptRunner : public replay::Consumer {
 public:
  ScriptRunner(const Interpreter& python, replay::Replay& replay, bool inlined)
      : python_(python), replay_(replay), objects_(python, replay, inlined) {}

  void load(const std::vector<std::string>& arguments) {
    const PyRef code =
        python_.own(python_.Py_CompileString(std::string(embedded::python_host()).c_str(), "<sonde>", Py_file_input));
    host_ = python_.own(code ? python_.PyImport_ExecCodeModule("_sonde", code.get()) : nullptr);
    const PyRef argv = python_.list();
    const PyRef modules = python_.dict();
    const PyRef syscalls = python_.dict();
    for (const std::string& argument : arguments) python_.append(argv, python_.bytes(argument));
    python_.set(modules, "Core", python_.text(embedded::python_Core()));
    python_.set(modules, "EventClass", python_.text(embedded::python_EventClass()));
    python_.set(modules, "Util", python_.text(embedded::python_Util()));
    python_.set(modules, "perf_trace_context", python_.text(embedded::python_perf_trace_context()));
    for (const auto& [number, name] : syscall_names(replay_.metadata().arch))
      python_.set(syscalls, python_.integer(number), python_.text(name));
    check(python_.call_method(host_, "load", argv, modules, syscalls));
  }

  void notify(const char* handler) {
    if (wants_more()) check(python_.call_method(host_, "notify", python_.text(handler)));
  }

  void on_sample(const replay::Sample& sample) override {
    if (!wants_more()) return;
    if (sample.event >= handlers_.size()) handlers_.resize(sample.event + 1);
    std::optional<Handler>& handler = handlers_[sample.event];
    if (!handler) handler = find_handler(sample.event);
    if (!(handler->form & kCalled)) return;
    arguments_.clear();
    const PyRef callchain = handler->form & (kCallchain | kSampleDict) ? objects_.callchain(sample) : PyRef();
    if (handler->format) add_tracepoint_arguments(*handler, sample, callchain);
    if (handler->form & kSampleDict) arguments_.push_back(objects_.dictionary(sample, callchain));
    check(python_.call(handler->function, python_.tuple(arguments_)));
  }

  bool wants_more() const override { return !exit_status_; }
  int exit_status() const { return exit_status_.value_or(0); }

 private:
  // As in host.py.
  enum Form : long { kCalled = 1, kCallchain = 2, kSampleDict = 4, kFieldsAsDict = 8 };
  struct Handler {
    const tracefs::EventFormat* format = nullptr;
    PyRef name;
    PyRef function;
    long form = 0;
  };

  // After a failure, lets host.py print the traceback and choose the exit status.
  bool check(const PyRef& result) {
    if (result && !python_.PyErr_Occurred()) return true;
    PyObject* type = nullptr;
    PyObject* value = nullptr;
    PyObject* traceback = nullptr;
    python_.PyErr_Fetch(&type, &value, &traceback);
    python_.PyErr_NormalizeException(&type, &value, &traceback);
    const PyRef owned_type = python_.own(type);
    const PyRef status =
        python_.call_method(host_, "explain", python_.own(value), traceback ? python_.own(traceback) : python_.list());
    exit_status_ = status ? static_cast<int>(python_.PyLong_AsLong(status.get())) : 1;
    python_.PyErr_Clear();
    return false;
  }

  PyRef value_names(const tracefs::EventFormat& format) const {
    PyRef tables = python_.list();
    for (const tracefs::ValueNames& table : format.value_names()) {
      const PyRef names = python_.dict();
      for (const auto& [value, name] : table.names) python_.set(names, python_.natural(value), python_.text(name));
      python_.append(tables, python_.tuple(std::array{python_.text(table.field), python_.integer(table.is_flags),
                                                      python_.text(table.delimiter), names}));
    }
    return tables;
  }

  Handler find_handler(uint32_t event) {
    Handler handler{replay_.tracepoints().format(event)};
    const tracefs::EventFormat* format = handler.format;
    if (format) handler.name = python_.text(format->system + "__" + format->name);
    const PyRef found = format ? python_.call_method(host_, "tracepoint_handler", handler.name,
                                                     python_.natural(format->own_fields().size()), value_names(*format))
                               : python_.call_method(host_, "sample_handler");
    if (!check(found)) return handler;
    handler.function = python_.share(python_.PyTuple_GetItem(found.get(), 0));
    handler.form = python_.PyLong_AsLong(python_.PyTuple_GetItem(found.get(), 1));
    return handler;
  }

  void add_tracepoint_arguments(const Handler& handler, const replay::Sample& sample, const PyRef& callchain) {
    // The context is the payload's common_flags and common_preempt_count, which perf_trace_context unpacks.
    ByteReader common(sample.raw);
    common.skip(sizeof(uint16_t));  // common_type
    const uint64_t flags = common.u8();
    const uint64_t preempt_count = common.u8();
    arguments_.push_back(handler.name);
    arguments_.push_back(python_.natural(flags | (preempt_count << CHAR_BIT)));
    const PyRef fields = handler.form & kFieldsAsDict ? python_.dict() : PyRef();
    const auto add = [&](const char* name, PyRef value) {
      if (fields)
        python_.set(fields, name, value);
      else
        arguments_.push_back(std::move(value));
    };
    add("common_cpu", python_.integer(sample.cpu));
    add("common_s", python_.natural(sample.time / kNanosPerSecond));
    add("common_ns", python_.natural(sample.time % kNanosPerSecond));
    add("common_pid", python_.integer(sample.tid));
    add("common_comm", objects_.comm(sample));
    if (handler.form & kCallchain) add("common_callchain", callchain);
    for (const tracefs::Field& field : handler.format->own_fields())
      add(field.name.c_str(), objects_.field(field, sample.raw));
    if (fields) arguments_.push_back(fields);
  }

  const Interpreter& python_;
  replay::Replay& replay_;
  SampleObjects objects_;
  PyRef host_;
  std::vector<std::optional<Handler>> handlers_;  // by event
  std::vector<PyRef> arguments_;
  std::optional<int> exit_status_;
};

Result<int> play_through(const Interpreter& python, const std::vector<std::string>& arguments,
                         replay::Recording& recording, bool inlined) {
  ScriptRunner runner(python, recording.replay(), inlined);
  runner.load(arguments);
  runner.notify("trace_begin");
  SONDE_TRY(recording.play(runner, !::isatty(STDOUT_FILENO)));
  runner.notify("trace_end");
  return runner.exit_status();
}

}  // namespace

Result<int> run_python_script(const std::vector<std::string>& arguments, replay::Recording& recording, bool inlined) {
  // Scripts written for perf find its modules through this, and Python reads the environment as it starts.
  ::setenv("PERF_EXEC_PATH", installed_modules_root().c_str(), 1);
  // Ctrl-C stops the recorder at the pipe's other end, and the script then gets its trace_end.
  if (recording.reader().facts().size == 0) std::signal(SIGINT, SIG_IGN);
  const auto python = SONDE_TRY(Interpreter::start());
  Result<int> status = play_through(*python, arguments, recording, inlined);
  if (!python->stop() && status && *status == 0) return fail("cannot write the script's output");
  return status;
}

}  // namespace sonde::script
