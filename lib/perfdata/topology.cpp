#include "sonde/perfdata/topology.h"

#include "feature_body.h"
#include "sonde/perfdata/format.h"

namespace sonde::perfdata {
namespace {

constexpr uint32_t kCachesVersion = 1;

void add_texts(const std::vector<std::string>& texts, FeatureBody& body) {
  body.u32(texts.size());
  for (const std::string& text : texts) body.text(text);
}

// It has grown twice, so the ids of cores and then the dies come last.
std::string encode_cpus(const Topology& topology) {
  FeatureBody body;
  add_texts(topology.sockets, body);
  add_texts(topology.cores, body);
  for (const Topology::Cpu& cpu : topology.cpus) body.u32(cpu.core).u32(cpu.socket);
  if (topology.dies.empty()) return body.bytes;
  add_texts(topology.dies, body);
  for (const Topology::Cpu& cpu : topology.cpus) body.u32(cpu.die);
  return body.bytes;
}

void decode_cpus(ByteReader body, uint32_t count, Topology& topology) {
  read_list(body, topology.sockets, [&] { return read_text(body); });
  read_list(body, topology.cores, [&] { return read_text(body); });
  if (count > body.remaining() / (2 * sizeof(int32_t))) return;
  for (uint32_t cpu = 0; cpu < count; ++cpu) topology.cpus.push_back({body.read<int32_t>(), body.read<int32_t>()});
  read_list(body, topology.dies, [&] { return read_text(body); });
  if (topology.dies.empty() || count > body.remaining() / sizeof(int32_t)) return;
  for (Topology::Cpu& cpu : topology.cpus) cpu.die = body.read<int32_t>();
}

}  // namespace

void add_topology(const Topology& topology, Metadata& metadata) {
  std::map<unsigned, std::string>& features = metadata.other_features;
  if (!topology.sockets.empty()) features[kFeatureCpuTopology] = encode_cpus(topology);
  if (!topology.nodes.empty())
    features[kFeatureNumaTopology] = encode_list(topology.nodes, [](FeatureBody& body, const Topology::Node& node) {
      body.u32(node.number).u64(node.total_kb).u64(node.free_kb).text(node.cpus);
    });
  const auto add_cache = [](FeatureBody& body, const Topology::Cache& cache) {
    body.u32(cache.level).u32(cache.line_size).u32(cache.sets).u32(cache.ways);
    body.text(cache.type).text(cache.size).text(cache.cpus);
  };
  if (!topology.caches.empty())
    features[kFeatureCaches] = FeatureBody().u32(kCachesVersion).bytes + encode_list(topology.caches, add_cache);
  if (!topology.core_types.empty())
    features[kFeatureHybridTopology] =
        encode_list(topology.core_types,
                    [](FeatureBody& body, const Topology::CoreType& type) { body.text(type.pmu).text(type.cpus); });
}

Topology decode_topology(const Metadata& metadata, bool swapped) {
  const auto body_of = [&](Feature feature) {
    const auto found = metadata.other_features.find(feature);
    return ByteReader(found == metadata.other_features.end() ? std::string_view() : found->second, swapped);
  };
  Topology topology;
  decode_cpus(body_of(kFeatureCpuTopology), metadata.cpus_available, topology);
  ByteReader body = body_of(kFeatureNumaTopology);
  read_list(body, topology.nodes, [&] { return Topology::Node{body.u32(), body.u64(), body.u64(), read_text(body)}; });
  body = body_of(kFeatureHybridTopology);
  read_list(body, topology.core_types, [&] { return Topology::CoreType{read_text(body), read_text(body)}; });
  body = body_of(kFeatureCaches);
  if (body.u32() != kCachesVersion) return topology;
  read_list(body, topology.caches, [&] {
    return Topology::Cache{body.u32(),      body.u32(),      body.u32(),     body.u32(),
                           read_text(body), read_text(body), read_text(body)};
  });
  return topology;
}

}  // namespace sonde::perfdata
