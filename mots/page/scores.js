// The scores against ground truth, and the list of identity switches.

const HEADLINE_METRICS = ["HOTA", "sMOTSA", "MOTA", "IDF1", "IDSW", "J&F", "J-Mean", "F-Mean", "AP", "AP50", "AP75"];
const COUNT_METRICS = ["IDSW", "TP", "FP", "FN", "MT", "ML", "Frag", "Objects"];

function metricList(className, entries) {
  const shown = ([name, value]) => (COUNT_METRICS.includes(name) ? value.toLocaleString("en") : value.toFixed(1));
  const items = entries.map((entry) => element("div", "", element("dt", "", entry[0]), element("dd", "", shown(entry))));
  return element("dl", className, ...items);
}

function switchRow(event, seek) {
  const where = element("small", "", `frame ${event.frame}, true id ${event.true_id}`);
  const when = element("span", "when", element("strong", "", clock(event.time, 2)), where);
  const [before, after] = [event.previous_id, event.id].map((id) => [thumbnail(tracksById.get(id)), element("span", "id", id)]);
  const row = element("button", "row switch", when, ...before, element("small", "", "→"), ...after);
  row.onclick = () => seek(event.time);
  return row;
}

function showScores({ truth, metrics, switches, notes, failure }, seek) {
  byId("truth").hidden = false;
  byId("truth-name").textContent = `against ${truth}`;
  for (const text of failure ? [failure] : notes) byId("scores").append(element("p", "note", text));
  // A benchmark scores its classes even where neither side has any.
  for (const [name, values] of metrics.filter(([, values]) => values.TP + values.FP + values.FN !== 0)) {
    const entries = Object.entries(values);
    const headline = metricList("headline", entries.filter(([key]) => HEADLINE_METRICS.includes(key)));
    const others = metricList("", entries.filter(([key]) => !HEADLINE_METRICS.includes(key)));
    byId("scores").append(element("h3", "", name), headline, others);
  }
  for (const event of switches ?? []) tracksById.get(event.id)?.switches.push(event.time);
  byId("switch-count").textContent = switches?.length.toLocaleString("en") ?? "";
  const unknown = failure ? "Not known." : "YouTube-VIS pairs whole tracks, so it has no switches.";
  scrollingList(byId("switches"), (event) => switchRow(event, seek))(switches ?? [], switches ? "None." : unknown);
}
