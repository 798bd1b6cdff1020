#include "sonde/capture/topology.h"

#include "fake_hardware.h"

namespace sonde::capture {
namespace {

using testing::Cpu;
using testing::FakeHardware;
using Lists = std::vector<std::string>;

perfdata::Topology topology_of(Cpu cpu) {
  FakeHardware fake({cpu});
  return read_topology(fake.kernel(), fake.sources(), FakeHardware::kCpus);
}

TEST(Topology, NamesEachPartOnce) {
  const perfdata::Topology server = topology_of(Cpu::kIntelServer);
  EXPECT_EQ(server.sockets, (Lists{"0-1", "2-3"}));
  EXPECT_EQ(server.cpus.at(3).socket, 1);
  EXPECT_EQ(server.caches.size(), 4);
  EXPECT_TRUE(server.core_types.empty());
  const perfdata::Topology hybrid = topology_of(Cpu::kIntelHybrid);
  EXPECT_EQ(hybrid.cores, (Lists{"0", "1", "2", "3"}));
  EXPECT_EQ(hybrid.core_types, (std::vector<perfdata::Topology::CoreType>{{"cpu_core", "0-1"}, {"cpu_atom", "2-3"}}));
}

TEST(Topology, ComesBackFromAFilesFeatures) {
  for (const Cpu cpu : {Cpu::kIntelServer, Cpu::kArmBigLittle}) {
    perfdata::Topology topology = topology_of(cpu);
    topology.nodes = {{0, 1024, 512, "0-3"}};
    perfdata::Metadata metadata;
    metadata.cpus_available = FakeHardware::kCpus;
    perfdata::add_topology(topology, metadata);
    EXPECT_EQ(perfdata::decode_topology(metadata), topology);
  }
}

}  // namespace
}  // namespace sonde::capture
