#include "sonde/symbols/object_store.h"

#include <latch>
#include <set>
#include <thread>

#include "fake_files.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

using namespace sonde::testing;

struct Store : ::testing::Test {
  // A new file, with another inode, takes the path.
  void install(const std::string& image) { std::filesystem::rename(folder.write("next", image), app); }
  ObjectStore& store() {
    if (!made) made.emplace(metadata, options);
    return *made;
  }
  Object* library(size_t number) { return store().object_for(map_of("/lib/" + std::to_string(number))); }

  TempDir folder;
  const std::string app = folder.path() + "/app";
  const std::string old_id = id_of('o'), new_id = id_of('n');
  perfdata::Metadata metadata = recorded_here();
  SearchOptions options{.cache = folder.path() + "/cache"};
  std::optional<ObjectStore> made;
};

TEST_F(Store, TwoBuildIdsAtOnePathAreTwoObjects) {
  install(elf_with({"new_version"}, new_id));
  Object* old_build = store().object_for(map_of(app, old_id));
  Object* new_build = store().object_for(map_of(app, new_id));
  EXPECT_EQ(store().object_for(map_of(app + " (deleted)", old_id)), old_build);
  EXPECT_EQ(name_at(*new_build), "new_version");
  EXPECT_EQ(name_at(*old_build), "");
  EXPECT_TRUE(contains(old_build->problem().message, "build id"));
}

TEST_F(Store, FindsAReplacedBuildInTheCache) {
  install(elf_with({"new_version"}, new_id));
  must(must(BuildIdCache::open(options.cache)).add_bytes(old_id, app, "elf", elf_with({"old_version"}, old_id)));
  EXPECT_EQ(name_at(*store().object_for(map_of(app, old_id))), "old_version");
}

TEST_F(Store, TellsTwoListedBuildsApartByTheOneThatIsThere) {
  install(elf_with({"old_version"}, old_id));
  const perfdata::MapRecord old_map = map_by_inode(app);
  install(elf_with({"new_version"}, new_id));
  metadata.build_ids = {{app, new_id}, {app, old_id}};
  EXPECT_EQ(store().object_for(old_map)->build_id(), old_id);
  EXPECT_EQ(store().object_for(map_by_inode(app))->build_id(), new_id);
}

TEST_F(Store, DoesNotGuessAmongThreeListedBuilds) {
  install(elf_with({"old_version"}, old_id));
  const perfdata::MapRecord old_map = map_by_inode(app);
  install(elf_with({"new_version"}, new_id));
  metadata.build_ids = {{app, new_id}, {app, old_id}, {app, id_of('x')}};
  EXPECT_EQ(store().object_for(old_map)->build_id(), "");
  EXPECT_EQ(name_at(*store().object_for(old_map)), "");
}

TEST_F(Store, ADeletedFileDoesNotTakeTheIdThatPerfListsForItsSuccessor) {
  install(elf_with({"old_version"}, old_id));
  const std::string marked = app + " (deleted)";
  perfdata::MapRecord old_map = map_by_inode(app);
  old_map.path = marked;
  install(elf_with({"new_version"}, new_id));
  metadata.build_ids = {{app, new_id}};
  EXPECT_EQ(name_at(*store().object_for(old_map)), "");
  EXPECT_EQ(name_at(*store().object_for(map_by_inode(app))), "new_version");
}

TEST_F(Store, AnotherInodeLendsNoNamesOnTheRecordingMachine) {
  install(elf_with({"did_run"}));
  const perfdata::MapRecord old_map = map_by_inode(app);
  install(elf_with({"never_ran"}));
  EXPECT_EQ(name_at(*store().object_for(old_map)), "");
  EXPECT_TRUE(contains(store().object_for(old_map)->problem().message, "has changed"));
  EXPECT_EQ(name_at(*store().object_for(map_by_inode(app))), "never_ran");
}

TEST_F(Store, InodesFromAnotherMachineSayNothing) {
  install(elf_with({"copied"}));
  perfdata::MapRecord map = map_by_inode(app);
  ++map.inode;
  metadata.hostname += "-elsewhere";
  EXPECT_EQ(name_at(*store().object_for(map)), "copied");
}

TEST_F(Store, AFileIsOneObjectWithAndWithoutItsGeneration) {
  install(elf_with({"main"}));
  perfdata::MapRecord from_proc = map_by_inode(app);
  from_proc.inode_generation = 0;
  EXPECT_EQ(store().object_for(from_proc), store().object_for(map_by_inode(app)));
}

TEST_F(Store, TakesInBuildIdsThatAreListedLater) {
  EXPECT_EQ(library(0)->build_id(), "");
  metadata.build_ids.push_back({app, new_id});
  EXPECT_EQ(store().object_for(map_of(app))->build_id(), new_id);
}

TEST_F(Store, EvictsAllButTheHeldAndTheRecent) {
  constexpr size_t kCount = 3 * ObjectStore::kUnusedObjectsKept;
  std::vector<std::weak_ptr<Object>> objects;
  objects.reserve(kCount);
  for (size_t number = 0; number < kCount; ++number) objects.push_back(library(number)->weak_from_this());
  const std::shared_ptr<Object> held = objects[0].lock();
  library(1);  // used again
  store().evict_unused();

  EXPECT_EQ(store().size(), ObjectStore::kUnusedObjectsKept + 1);
  for (size_t number = 0; number < kCount; ++number)
    EXPECT_EQ(!objects[number].expired(), number < 2 || number > kCount - ObjectStore::kUnusedObjectsKept) << number;
  EXPECT_EQ(library(0), held.get());
}

TEST_F(Store, AnObjectCountsAsUsedForAsLongAsItIsHeld) {
  std::shared_ptr<Object> held = library(0)->shared_from_this();
  const std::weak_ptr<Object> watched = held;
  for (size_t number = 1; number <= 2 * ObjectStore::kUnusedObjectsKept; ++number) library(number);
  store().evict_unused();
  held.reset();
  store().evict_unused();
  EXPECT_FALSE(watched.expired());
}

TEST_F(Store, NeverGivesASerialTwice) {
  constexpr size_t kCount = 2 * ObjectStore::kUnusedObjectsKept;
  std::set<uint64_t> serials{store().unknown().serial()};
  for (int round = 0; round < 2; ++round) {
    for (size_t number = 0; number < kCount; ++number) {
      serials.insert(library(number)->serial());
      store().evict_unused();
    }
  }
  EXPECT_EQ(serials.size(), 1 + 2 * kCount);
}

TEST(Object, OutlivesItsStoreAndTheMetadata) {
  auto metadata = std::make_unique<perfdata::Metadata>();
  metadata->embedded_objects["/app"] = {
      .lowest_address = kCodeAddress,
      .offset_of_lowest_address = kCodeOffset,
      .symbols = {{kCodeAddress, kFunctionSize, "a_name_too_long_to_be_stored_inline"}}};
  metadata->embedded_kallsyms = "ffff1000 T a_function_of_the_kernel\n";
  const TempDir root;
  root.write("lib", elf_with({"from_a_file"}));
  auto store = std::make_unique<ObjectStore>(*metadata, SearchOptions{.symfs = root.path()});
  const auto embedded = store->object_for(map_of("/app"))->shared_from_this();
  const auto file = store->object_for(map_of("/lib"))->shared_from_this();
  const auto kernel = store->object_for({.path = "[kernel.kallsyms]", .kernel = true})->shared_from_this();
  store.reset();
  metadata.reset();
  EXPECT_EQ(name_at(*embedded), "a_name_too_long_to_be_stored_inline");
  EXPECT_EQ(name_at(*file), "from_a_file");
  EXPECT_EQ(name_at(*kernel, 0xffff1000), "a_function_of_the_kernel");
}

TEST_F(Store, ThreadsThatLoadOneObjectAtOnceGetTheSameSymbols) {
  constexpr size_t kThreads = 8, kFunctions = 500;
  std::vector<std::string> names;
  names.reserve(kFunctions);
  for (size_t number = 0; number < kFunctions; ++number) names.push_back("f" + std::to_string(number));
  install(elf_with(names));
  const auto object = store().object_for(map_of(app))->shared_from_this();

  std::vector<std::vector<const Symbol*>> found(kThreads);
  std::latch start(kThreads + 1);
  std::vector<std::jthread> threads;
  threads.reserve(found.size());
  for (auto& symbols : found) {
    threads.emplace_back([&, own = &symbols] {
      start.arrive_and_wait();
      for (size_t number = 0; number < kFunctions; ++number)
        own->push_back(object->symbols().find(object->address_of(kCodeOffset + number * kFunctionSize).value()));
      EXPECT_TRUE(contains(object->problem().message, "outside its functions"));
      EXPECT_EQ(object->debug_info(), nullptr);
    });
  }
  // Meanwhile the store's thread goes on reading.
  start.arrive_and_wait();
  for (size_t number = 0; number < kFunctions; ++number) {
    metadata.build_ids.push_back({"/lib/" + std::to_string(number), new_id});
    library(number);
    store().object_for(map_of(app));
    store().evict_unused();
  }
  threads.clear();
  for (size_t number = 0; number < kFunctions; ++number) EXPECT_EQ(found[0][number]->name, names[number]);
  for (const auto& symbols : found) EXPECT_EQ(symbols, found[0]);
}

}  // namespace
}  // namespace sonde::symbols
