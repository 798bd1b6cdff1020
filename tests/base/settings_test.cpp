#include "sonde/base/settings.h"

#include "test_support.h"

namespace sonde {
namespace {

TEST(Settings, ABadOrLackingKeyOnlyGivesAWarningWithItsLine) {
  Config config;
  for (ConfigEntry& entry : testing::must(parse_config("[a]\ngood = Off\nbad = maybe\nlacking = 1\nother = 1\n", "f")))
    config[entry.key] = entry;
  bool good = true, bad = true;
  SettingTable settings;
  settings.flag("a.good", good);
  settings.flag("a.bad", bad);
  settings.lacks("a.lacking a.unset");
  const std::vector<Notice> warnings = settings.apply(config);
  EXPECT_FALSE(good);
  EXPECT_TRUE(bad);
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_EQ(warnings[0].message, "f:3: a.bad is not honoured: 'maybe' is neither true nor false");
  EXPECT_EQ(warnings[1].message, "f:4: a.lacking is not honoured: sonde does not have that setting");
}

}  // namespace
}  // namespace sonde
