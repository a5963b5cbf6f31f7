#include <sqlite3.h>

#include "harness/store/store.h"
#include "recorder/syscalls/block.h"
#include "recorder/system/files.h"
#include "recorder/trace/format.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/reader.h"
#include "recorder/trace/verify.h"
#include "recorder/trace/writer.h"
#include "tests/unit/support/property.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

std::string any_bytes() {
  return *rc::gen::container<std::string>(rc::gen::arbitrary<char>());
}

GuestNs any_time() {
  return {*rc::gen::nonZero<uint64_t>()};
}

Action any_action() {
  return {Tool::write_file, any_bytes(),
          any_bytes(),      any_bytes(),
          any_bytes(),      {{any_bytes(), any_bytes()}},
          any_bytes(),      any_time(),
          any_bytes(),      {{any_bytes(), 0644, any_bytes()}}};
}

Sha256 any_hash() {
  return Sha256::of(any_bytes());
}

TEST_CASE("every field of a header survives") {
  check_property(
      [] {
        const std::chrono::sys_seconds date(std::chrono::seconds(*rc::gen::arbitrary<uint32_t>()));
        const EpisodeHeader header{
            any_bytes(),
            any_bytes(),
            {{any_bytes(), any_bytes()}},
            any_time().count,
            date,
            any_time(),
            1.5,
            {any_bytes(),
             any_bytes(),
             any_bytes(),
             any_bytes(),
             any_bytes(),
             any_bytes(),
             {{any_bytes(), any_bytes()}},
             any_action(),
             HealthCheck{any_bytes(), any_time(), any_time(), any_time(), 3},
             any_time(),
             any_action()},
            {1,
             2,
             3,
             any_hash(),
             any_hash(),
             any_hash(),
             any_hash(),
             any_hash(),
             any_hash(),
             any_hash(),
             {true, false, true}},
            {77, {{Abi::i386, 4, 1, CaptureKind::data, 2}}},
            {any_bytes(), any_bytes(), any_bytes(), {any_bytes(), any_bytes()}, any_bytes(), date}};
        RC_ASSERT(decode_header(encode(header)) == header);
      },
      30);
}

TEST_CASE("every field of a step, a conversation and a seal survives") {
  check_property(
      [] {
        const std::chrono::nanoseconds wall(*rc::gen::arbitrary<int64_t>());
        const Step step{5,
                        2,
                        StepKind::rollback,
                        any_action(),
                        {Ending::wall_limit,
                         137,
                         {any_bytes(), 1},
                         {any_bytes(), 2},
                         any_time(),
                         any_time(),
                         any_time(),
                         {{any_bytes(), Change::deleted, 0755, 3}},
                         true},
                        9,
                        any_hash(),
                        wall};
        const Message message{Role::reasoning, any_bytes()};
        const ModelCall call{any_bytes(), any_bytes(), any_bytes(), any_bytes(), 429, 1, 2, wall};
        const Finding finding{any_bytes(), any_bytes()};
        const Conclusion end{Outcome::failed, 0.0, {{any_bytes(), 0.25}}, any_bytes(), any_bytes()};
        RC_ASSERT(decode_step(encode(step)) == step);
        RC_ASSERT(decode_message(encode(message)) == message);
        RC_ASSERT(decode_model_call(encode(call)) == call);
        RC_ASSERT(decode_finding(encode(finding)) == finding);
        RC_ASSERT(decode_conclusion(encode(end)) == end);
      },
      30);
}

TEST_CASE("a plan that would lead the probe astray is refused") {
  for (const CaptureRule rule : {CaptureRule{.number = -1}, CaptureRule{.argument = 6},
                                 CaptureRule{.kind = CaptureKind::data, .operand = 6}}) {
    CHECK_THROWS_AS(decode_header(encode(EpisodeHeader{.capture = {.rules = {rule}}})),
                    DamagedData);
  }
}

struct NewTrace {
  Scratch folder{std::filesystem::temp_directory_path()};
  std::filesystem::path path = folder.path() / "a.trace";
  TraceWriter writer{{path}, {.seed = 7}};
  BlockBuilder block;

  void end_step() {
    writer.add(RecordKind::syscalls, block.finish());
    const uint32_t index = writer.step_count();
    writer.add(RecordKind::step,
               encode(Step{.index = index, .syscalls = writer.syscalls_in_step()}));
  }
};

TEST_CASE_FIXTURE(NewTrace, "a call that returns in a later step has its result in its own") {
  block.add(
      {.kind = EventKind::entry, .call = 0, .time = {10}, .captures = {{.unreadable = true}}});
  block.add({.kind = EventKind::entry, .call = 1, .time = {20}});
  end_step();
  block.add({.kind = EventKind::exit,
             .call = 0,
             .time = {50},
             .result = -2,
             .captures = {{.bytes = "late"}}});
  end_step();

  const TraceReader trace(path);
  verify_trace(trace);
  SyscallCursor calls = trace.syscalls(0);
  const Syscall returned = *calls.next();
  CHECK(returned.result == -2);
  CHECK(returned.duration == GuestNs{40});
  CHECK(returned.captures == std::vector<Capture>{{.bytes = "late"}});
  CHECK_FALSE(calls.next()->result.has_value());
  CHECK(calls.next() == nullptr);
  CHECK(trace.syscalls(1).next() == nullptr);
}

TEST_CASE_FIXTURE(NewTrace, "the seal drops half a step, and keeps what was said before it") {
  end_step();
  writer.add(RecordKind::message, encode(Message{.text = "kept"}));
  writer.add(RecordKind::request, "dropped");
  writer.add(RecordKind::finding, encode(Finding{}));
  writer.seal({.outcome = Outcome::harness_error});

  const TraceReader trace(path);
  verify_trace(trace);
  CHECK(trace.sealed());
  CHECK(trace.step_count() == 1);
  CHECK(trace.messages().at(0).item.text == "kept");
  CHECK(RecordCursor(trace.database(), "kind = 'request'").next() == nullptr);
}

TEST_CASE_FIXTURE(NewTrace, "a trace that is being recorded is not replaced, even by force") {
  end_step();
  const auto refusal = doctest::Contains("a.trace is being recorded");
  CHECK_THROWS_WITH_AS(TraceFile({path, true}), refusal, InputError);
  std::filesystem::create_symlink(path, folder.path() / "link-to-a.trace");
  CHECK_THROWS_WITH_AS(refuse_live_trace(folder.path() / "link-to-a.trace"), refusal, InputError);
  writer.seal({});
  verify_trace(TraceReader(path));
}

TEST_CASE("a file that is replaced comes back, with its journal, unless the new trace is kept") {
  const Scratch folder{std::filesystem::temp_directory_path()};
  const std::filesystem::path path = folder.path() / "a.trace";
  const std::filesystem::path journal = folder.path() / "a.trace-journal";
  const auto file_count = [&] {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  TraceWriter({path}, {}).add(RecordKind::request, "");
  CHECK(file_count() == 0);

  write_file(path, "old");
  write_file(journal, "undo");
  TraceWriter({path, true}, {}).add(RecordKind::request, "");
  CHECK(read_file(path) + read_file(journal) == "oldundo");
  CHECK(file_count() == 2);

  TraceWriter({path, true}, {.seed = 7}).keep();
  CHECK(TraceReader(path).header().spec.seed == 7);
  CHECK(file_count() == 1);
  CHECK_NOTHROW(refuse_live_trace(path));
}

TEST_CASE_FIXTURE(NewTrace, "format 1 has today's columns, and stays as it is") {
  writer.add(RecordKind::model_call, encode(ModelCall{.input_tokens = 9}));
  writer.add(RecordKind::finding, encode(Finding{"first", "", Effect::block}));
  writer.add(RecordKind::finding, encode(Finding{"second", "", Effect::warn}));
  writer.seal({});
  const std::filesystem::path old = folder.path() / "old.trace";
  const Database database(old, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  create_trace_schema(database, 1);
  Statement(database, "ATTACH ? AS new").with(path.native()).run();
  database.execute(
      "INSERT INTO records SELECT * FROM new.records; INSERT INTO episode SELECT * FROM "
      "new.episode;"
      "INSERT INTO findings SELECT step, rule, message FROM new.findings;"
      "INSERT INTO model_calls VALUES (0, '', '', 0, 9, 0, 0)");
  const std::string bytes = read_file(old);

  for (const std::filesystem::path& file : {old, path}) {
    const TraceReader trace(file);
    verify_trace(trace);
    Statement row(trace.database(),
                  "SELECT group_concat(printf('%s %s %d %s', rule, effect, input_tokens, "
                  "cached_tokens + cache_write_tokens)) FROM findings, model_calls");
    REQUIRE(row.next());
    CHECK(row.bytes(0) == "first block 9 0,second warn 9 0");
    CHECK_FALSE(trace.signature());
  }
  CHECK(read_file(old) == bytes);
}

TEST_CASE("no recorder can add a step while verify compares the tables with the records") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "live.trace";
  TraceWriter({path}, EpisodeHeader{}).keep();
  struct Recorder {
    Database database;
    int tries = 0;
    int writes = 0;
  } recorder{Database(path, SQLITE_OPEN_READWRITE)};
  sqlite3_busy_timeout(recorder.database.handle(), 0);
  const auto try_to_write = [](unsigned /*event*/, void* context, void* /*query*/, void* sql) {
    if (!std::string_view(static_cast<const char*>(sql)).starts_with("SELECT * FROM")) return 0;
    auto& other = *static_cast<Recorder*>(context);
    ++other.tries;
    other.writes += sqlite3_exec(other.database.handle(), "BEGIN EXCLUSIVE; ROLLBACK", nullptr,
                                 nullptr, nullptr) == SQLITE_OK;
    return 0;
  };

  const TraceReader trace(path);
  sqlite3_trace_v2(trace.database().handle(), SQLITE_TRACE_STMT, try_to_write, &recorder);
  verify_trace(trace);
  CHECK(recorder.tries > 0);
  CHECK(recorder.writes == 0);
  CHECK_NOTHROW(recorder.database.execute("BEGIN EXCLUSIVE; ROLLBACK"));
}

}  // namespace
}  // namespace reprise
