#include <doctest/doctest.h>
#include <sqlite3.h>

#include "recorder/model/file_change_codec.h"
#include "recorder/syscalls/block.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/verify.h"
#include "recorder/trace/writer.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

// Step 1 is open, and has printed "a".
template <int LongStepMs>
struct OpenStep {
  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "a.trace";
  TraceWriter writer{{path}, {}, std::chrono::milliseconds(LongStepMs)};
  Step step{.index = 1, .parent = 0, .actor = Actor::person, .action = {.command = "build"}};
  FileChange change{.path = "/early", .in_gap = true};
  BlockBuilder block;
  uint64_t printed_bytes = 0;

  OpenStep() {
    writer.add(RecordKind::step, encode(Step{}));
    writer.begin_step(step);
    ask([](auto out) {
      out.setListChanges();
      out.setInGap(true);
    });
    answer([&](auto out) { write_file_change(out.initChanges().initFiles(1)[0], change); });
    ask([](auto out) { out.initStart().setShown(true); });
    print("a");
  }

  void ask(const std::function<void(wire::Request::Builder)>& fill) {
    writer.add(RecordKind::request, write_message<wire::Request>(fill));
    block.add({.call = block.next_call()});
    writer.add(RecordKind::syscalls, block.finish());
  }
  void resume() {
    ask([](auto out) { out.setResume(); });
  }
  void answer(const std::function<void(wire::Report::Builder)>& fill) {
    writer.add(RecordKind::report, write_message<wire::Report>(fill));
  }
  void print(std::string_view text) {
    answer([&](auto out) {
      auto progress = out.initProgress();
      progress.setStartedNs(100);
      progress.setNowNs(100 + (printed_bytes += text.size()));
      progress.initOut().setBytes(as_data(text));
      progress.getOut().setSizeBytes(printed_bytes);
    });
  }

  Step expected(const std::string& output, uint64_t syscalls) const {
    Step so_far = step;
    so_far.result = {.ending = Ending::unfinished,
                     .out = {output, output.size()},
                     .started = {100},
                     .duration = {output.size()},
                     .changes = {change}};
    so_far.syscalls = syscalls;
    return so_far;
  }

  std::string value_of(const char* query) const {
    const TraceReader trace(path);
    verify_trace(trace);
    Statement row(trace.database(), query);
    return row.next() ? std::string(row.bytes(0)) : "no row";
  }
  std::string row() const {
    return value_of(
        "SELECT printf('%s %s %d %s', ending, stdout, syscalls, group_concat(file_changes.path)) "
        "FROM steps JOIN file_changes USING (step) GROUP BY step");
  }
};

using LongStep = OpenStep<0>;
using ShortStep = OpenStep<1'000'000>;

TEST_CASE_FIXTURE(LongStep, "a long step is read as far as it had come when the trace was opened") {
  writer.keep();
  const TraceReader early(path);
  CHECK(row() == "unfinished a 2 /early");
  resume();
  print("b");
  writer.keep();
  CHECK(row() == "unfinished ab 3 /early");
  step.result = {.out = {"abc", 3}, .changes = {change, {.path = "/late"}}};
  step.syscalls = 3;
  writer.add(RecordKind::step, encode(step));
  CHECK(row() == "exited abc 3 /early,/late");
  CHECK(TraceReader(path).step(1) == step);

  CHECK(early.is_being_recorded());
  CHECK(early.step_count() == 2);
  CHECK(early.finished_step_count() == 1);
  CHECK(early.step(1) == expected("a", 2));
  SyscallCursor calls = early.syscalls(1);
  CHECK((calls.next() && calls.next() && !calls.next()));
}

TEST_CASE_FIXTURE(ShortStep, "a short step is one transaction, with no record of its start") {
  CHECK(row() == "no row");
  step.syscalls = 2;
  writer.add(RecordKind::step, encode(step));
  CHECK(value_of("SELECT count(*) FROM records WHERE kind = 'step_start'") == "0");
}

TEST_CASE_FIXTURE(ShortStep, "the seal keeps an open step, however it broke off") {
  resume();
  SUBCASE("with no report") {}
  SUBCASE("with a failure") {
    answer([](auto out) { out.setFailure("no memory"); });
  }
  SUBCASE("with nonsense") {
    writer.add(RecordKind::report, "nonsense");
  }
  writer.seal({.outcome = Outcome::harness_error});
  CHECK(row() == "unfinished a 3 /early");
  const TraceReader trace(path);
  CHECK(trace.sealed());
  CHECK_FALSE(trace.is_being_recorded());
  CHECK(trace.step(1) == expected("a", 3));
}

TEST_CASE_FIXTURE(LongStep, "after a failure to write, the seal follows the last commit") {
  writer.keep();
  writer.database()->execute("PRAGMA max_page_count = 1");
  resume();
  std::string noise;
  while (noise.size() < 64 * kib) noise += Sha256::of(std::to_string(noise.size())).view();
  CHECK_THROWS_AS(print(noise), DiskFull);
  CHECK_THROWS_AS(resume(), HostError);
  writer.seal({});
  CHECK(row() == "unfinished a 2 /early");
  CHECK(TraceReader(path).sealed());
}

TEST_CASE_FIXTURE(LongStep, "a copy of an unfinished step has the same chain") {
  writer.keep();
  const TraceReader original(path);
  TraceWriter copy({folder.path() / "copy.trace"}, original.header());
  RecordCursor records(original.database(), "id > 0");
  while (const Record* record = records.next()) copy.add(record->kind, record->bytes);
  copy.keep();
  CHECK(copy.chain() == original.chain());
  path = folder.path() / "copy.trace";
  CHECK(row() == "unfinished a 2 /early");
}

TEST_CASE_FIXTURE(LongStep, "a step that is neither ended nor rightly begun is damage") {
  writer.keep();
  SUBCASE("a second start") {
    CHECK_THROWS_AS(writer.add(RecordKind::step_start, encode(step)), DamagedData);
  }
  SUBCASE("an end that says it is none") {
    CHECK_THROWS_AS(writer.add(RecordKind::step, encode(expected("a", 2))), DamagedData);
  }
  SUBCASE("no start") {
    Database(path, SQLITE_OPEN_READWRITE).execute("DELETE FROM records WHERE id > 4");
    CHECK_THROWS_WITH_AS(row(), doctest::Contains("no start and no end"), DamagedData);
  }
  SUBCASE("a row that says something else") {
    Database(path, SQLITE_OPEN_READWRITE).execute("UPDATE steps SET stdout = 'b' WHERE step = 1");
    CHECK_THROWS_WITH_AS(row(), doctest::Contains("the table steps"), DamagedData);
  }
}

}  // namespace
}  // namespace reprise
