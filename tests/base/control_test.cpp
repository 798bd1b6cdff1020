#include "sonde/base/control.h"

#include <unistd.h>

#include "test_support.h"

namespace sonde {
namespace {

using testing::contains;
using testing::must;
using Verb = ControlRequest::Verb;

class Control : public ::testing::Test {
 protected:
  using Requests = std::vector<std::pair<Verb, std::string>>;

  Requests serve(std::string_view commands) {
    if (!commands.empty()) must(write_all(commands_.write_end.get(), commands));
    Requests requests;
    const auto keep = [&](const ControlRequest& request) {
      requests.emplace_back(request.verb, request.event);
      return Status();
    };
    must(channel_.serve(keep, console_));
    return requests;
  }
  std::string answers() const {
    std::string text(64, '\0');
    text.resize(std::max<ssize_t>(::read(answers_.read_end.get(), text.data(), text.size()), 0));
    return text;
  }

  Pipe commands_ = must(make_pipe()), answers_ = must(make_pipe());
  ControlChannel channel_ =
      must(ControlChannel::open(fmt::format("fd:{},{}", commands_.read_end.get(), answers_.write_end.get())));
  Console console_{"test"};
};

TEST_F(Control, ACommandEndsWithANewlineANulOrNothing) {
  using namespace std::string_view_literals;
  EXPECT_EQ(serve("enable\r\ndisable cycles:u\0ping"sv),
            (Requests{{Verb::kEnable, ""}, {Verb::kDisable, "cycles:u"}, {Verb::kPing, ""}}));
  EXPECT_EQ(answers(), "ack\n\0ack\n\0ack\n\0"sv);
}

TEST_F(Control, AnUnknownCommandIsAnsweredSoThatItsSenderGoesOn) {
  EXPECT_EQ(serve("enabel\n"), Requests());
  EXPECT_TRUE(answers().starts_with("ack\n"));
}

TEST_F(Control, NeverWaitsAndIsDroppedOnceTheSenderHasGone) {
  EXPECT_EQ(serve(""), Requests());
  EXPECT_GE(channel_.fd(), 0);
  commands_.write_end.reset();
  EXPECT_EQ(serve(""), Requests());
  EXPECT_LT(channel_.fd(), 0);
}

TEST(ControlOption, NamesEachMistake) {
  EXPECT_TRUE(contains(ControlChannel::open("pipe:a").error().message, "takes fd:COMMANDS"));
  EXPECT_TRUE(contains(ControlChannel::open("fd:99999").error().message, "not an open descriptor"));
  EXPECT_TRUE(contains(ControlChannel::open("fifo:/dev/null").error().hint, "mkfifo"));
}

}  // namespace
}  // namespace sonde
