// The list of syscalls, and its search.

// The result has a place of its own, so that long arguments do not push it out of sight.
function callCells({ text, failed }) {
  const [open, close] = [text.indexOf("("), text.lastIndexOf(") = ") + 1];
  return element("span.call",
    element("span.call-name", text.slice(0, open)),
    element("span.call-arguments", text.slice(open, close)),
    element(failed ? "span.toned.bad" : "span.muted",
      failed ? text.slice(close).replace(/ \(.*\)$/, "") : text.slice(close)));
}

function syscallRow(call) {
  return element("div.row.syscall",
    element("span.muted", call.in_gap ? `gap ${call.step}` : call.step),
    element("span.muted", clock(call.time_ns)),
    element("span.muted", threadLabel(call.thread)),
    callCells(call),
    element("span.muted", call.duration_ns !== null && duration(call.duration_ns)));
}

function syscallDetail(call) {
  return [
    element("pre", call.text),
    element("p",
      element("span", `seq ${call.seq} in ${call.in_gap ? "the gap before " : ""}`, stepLink(call.step)),
      element("span", `${call.thread.comm}, pid ${call.thread.pid}, tid ${call.thread.tid}`),
      element("span", call.duration_ns === null ? "never returned" : `took ${duration(call.duration_ns)}`)),
  ];
}

class SyscallView {
  #episode;
  #table;
  #list = new VirtualList(byId("syscall-list"));
  #step;
  #searches = 0;

  constructor(episode) {
    this.#episode = episode;
    this.#table = new SyscallTable(episode.chunks);
    for (const id of ["search", "failed-only", "all-syscalls"]) byId(id).oninput = () => this.#search();
    byId("search").onkeydown = (event) => {
      if (!["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
      event.preventDefault();
      byId("syscall-list").focus();
      if (event.key !== "Escape") this.#list.select(0);
    };
  }

  show({ step }) {
    this.#step = step;
    return this.#search();
  }

  async #search() {
    const search = ++this.#searches;
    const step = byId("all-syscalls").checked ? undefined : this.#step;
    const query = { text: byId("search").value, failedOnly: byId("failed-only").checked, step };
    fill(byId("syscall-count"), "Searching…");
    const rows = await this.#table.search(query, () => search === this.#searches);
    if (!rows) return;
    fill(byId("syscall-detail"));
    await this.#showRows(rows);
    if (search === this.#searches) fill(byId("syscall-count"), this.#summary(rows.length, step));
  }

  #showRows(rows) {
    const call = async (index) => {
      const found = await this.#table.call(rows[index]);
      const step = this.#episode.steps[found.step];
      return { ...found, in_gap: found.step > 0 && found.time_ns < step?.start_ns };
    };
    return this.#list.show({
      length: rows.length,
      row: async (index) => syscallRow(await call(index)),
      select: async (index) => fill(byId("syscall-detail"), syscallDetail(await call(index))),
      open: (index) => this.#showInContext(rows[index]),
    });
  }

  // Among the calls before and after it, without the search.
  async #showInContext(row) {
    byId("search").value = "";
    byId("failed-only").checked = false;
    byId("all-syscalls").checked = true;
    await this.#search();
    this.#list.select(row + 10);
    this.#list.select(row);
  }

  #summary(found, step) {
    const total = this.#table.length(step);
    const steps = this.#episode.steps.filter(({ index }) => step === undefined || index === step);
    const missing = steps.reduce((sum, { syscalls }) => sum + syscalls, 0) - total;
    return noSyscallsNote(this.#episode) || [
      found < total && `${count(found)} of `,
      counted(total, "call"),
      step !== undefined && ` in step ${step}`,
      missing > 0 && `; ${count(missing)} more are past the page's limit, and in reprise sql`,
    ];
  }
}
