#include "sonde/tracefs/page.h"

#include "test_support.h"

namespace sonde::tracefs {
namespace {

std::string page_of(std::initializer_list<uint32_t> words, uint64_t flags = 0) {
  std::string page;
  append_bytes(page, uint64_t{1000});
  append_bytes(page, words.size() * 4 | flags);
  for (const uint32_t word : words) append_bytes(page, word);
  append_bytes(page, uint64_t{77});
  return page;
}

constexpr uint32_t header(uint32_t kind, uint32_t delta) { return kind | delta << 5; }

TEST(Page, DecodesEveryKindOfEntry) {
  const std::string page = page_of({header(2, 5),
                                    1,
                                    11,  // an event
                                    header(30, 1),
                                    2,
                                    header(2, 0),
                                    1,
                                    12,  // a time extend
                                    header(29, 3),
                                    8,
                                    0,  // a discarded event
                                    header(0, 4),
                                    12,
                                    1,
                                    13,  // a length written out
                                    header(31, 9),
                                    1,
                                    header(2, 1),
                                    1,
                                    14,  // an absolute time
                                    header(29, 0),
                                    header(2, 1),
                                    1,
                                    15});  // the end
  PageDecoder decoder(page, {.commit_size = 8});
  std::vector<std::pair<int32_t, uint64_t>> seen;
  for (RawEvent event; decoder.next(event);) seen.emplace_back(event.tid(), event.time);
  const uint64_t extended = 1006 + (2 << 27);
  EXPECT_EQ(seen, (decltype(seen){{11, 1005}, {12, extended}, {13, extended + 7}, {14, (1 << 27) + 10}}));
  EXPECT_FALSE(decoder.damaged() || decoder.lost());
}

TEST(Page, ReportsLoss) {
  EXPECT_EQ(PageDecoder(page_of({}, ~uint64_t{0} << 30), {.commit_size = 8}).lost(), 77U);
  EXPECT_EQ(PageDecoder(page_of({}, uint64_t{1} << 31), {.commit_size = 8}).lost(), 0U);
}

TEST(Page, StopsAtALengthThatLeadsOutside) {
  for (const std::string& page : {page_of({header(28, 0), 1, 2}), page_of({header(0, 0), 0}), page_of({}, 4000)}) {
    PageDecoder decoder(page, {.commit_size = 8});
    RawEvent event;
    EXPECT_FALSE(decoder.next(event));
    EXPECT_TRUE(decoder.damaged());
  }
}

}  // namespace
}  // namespace sonde::tracefs
