// The counts over time and the tracks' rows, on one time axis.

const COLUMNS = 1000;
const CLASS_COLOURS = ["#4c8dff", "#f59e2b", "#2fb886", "#e4609b", "#9b7bf0", "#26b5d6", "#b8b234", "#8a93a6"];
const ZOOMS = [[3600, "1 hour"], [600, "10 minutes"], [60, "1 minute"], [10, "10 seconds"]];
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

class Timeline {
  constructor(seconds, seek) {
    this.seconds = seconds;
    this.seek = seek;
    this.now = this.from = 0;
    this.length = seconds;
    this.tracks = [...tracksById.values()].sort((a, b) => a.spans[0][0] - b.spans[0][0] || a.id - b.id);
    this.classes = new Map();
    this.setRows = scrollingList(byId("tracks"), (track) => this.row(track));
    this.addClassButtons();
    const zooms = [[seconds, "Whole video"], ...ZOOMS.filter(([length]) => length < seconds)];
    byId("zoom").append(...zooms.map(([length, text]) => new Option(text, length)));
    byId("zoom").hidden = zooms.length === 1;
    byId("zoom").onchange = (event) => {
      this.length = Number(event.target.value);
      this.moveView(this.now - this.length / 2);
      this.scrollToNow();
    };
    byId("find").oninput = () => this.draw();
    this.seekOnClick(byId("chart"));
    byId("chart").addEventListener("click", () => this.scrollToNow());
    new ResizeObserver(() => this.drawTicks()).observe(byId("chart"));
    this.draw();
  }

  addClassButtons() {
    const counts = new Map();
    for (const track of this.tracks) tally(counts, track.className, 1);
    for (const [name, count] of mostCommon(counts)) {
      const entry = { colour: CLASS_COLOURS[this.classes.size % CLASS_COLOURS.length], shown: true };
      this.classes.set(name, entry);
      const button = element("button", "", element("bdi", "", name), element("small", "", count.toLocaleString("en")));
      button.style.setProperty("--colour", entry.colour);
      button.title = `${name}: ${counted(count, "track")}. Click to hide or show them.`;
      button.setAttribute("aria-pressed", true);
      button.onclick = () => {
        button.setAttribute("aria-pressed", (entry.shown = !entry.shown));
        this.draw();
      };
      byId("classes").append(button);
    }
  }

  share(seconds) {
    return Math.min(Math.max((seconds - this.from) / this.length, 0), 1);
  }

  percent(seconds) {
    return `${100 * this.share(seconds)}%`;
  }

  spansInView(track) {
    return track.spans.filter(([start, end]) => end > this.from && start < this.from + this.length);
  }

  seekOnClick(lane) {
    lane.onclick = (event) => {
      const box = lane.getBoundingClientRect();
      const seconds = this.from + (this.length * (event.clientX - box.left)) / box.width;
      // A bar can be drawn wider than its time, and a click on it must land where the track is in view.
      const [start, end] = event.target.span ?? [0, Infinity];
      this.seek(seconds >= start && seconds < end ? seconds : start);
    };
  }

  moveView(from) {
    this.from = Math.max(Math.min(from, this.seconds - this.length), 0);
    this.draw();
  }

  // Rows are in order of arrival, so this shows the tracks that began around the present moment.
  scrollToNow() {
    const list = byId("tracks");
    const begun = this.shown.filter((track) => track.spans[0][0] <= this.now).length;
    list.scrollTop = (list.scrollHeight * begun) / Math.max(this.shown.length, 1) - 0.75 * list.clientHeight;
  }

  showTime(seconds) {
    this.now = seconds = Math.min(seconds, Math.max(this.seconds - 0.001, 0));
    if (seconds < this.from || seconds > this.from + this.length) return this.moveView(seconds - this.length / 10);
    byId("timeline").style.setProperty("--playhead", this.percent(seconds));
    byId("clock").textContent = clock(seconds, 2);
    const present = this.shown.filter((track) => track.spans.some(([start, end]) => start <= seconds && seconds < end));
    byId("in-view").textContent = `${counted(present.length, "object")} in view`;
  }

  draw() {
    this.shown = this.tracks.filter((track) => this.classes.get(track.className).shown && this.spansInView(track).length);
    const wanted = byId("find").value.trim();
    const listed = wanted ? this.tracks.filter((track) => track.id === wanted) : this.shown;
    const total = this.tracks.length.toLocaleString("en");
    byId("track-count").textContent = listed.length < this.tracks.length ? `${listed.length.toLocaleString("en")} of ${total}` : total;
    this.setRows(listed, this.tracks.length ? "No track matches." : "Nothing was tracked.");
    this.drawCounts();
    this.drawTicks();
    this.showTime(this.now);
  }

  row(track) {
    const [first, last] = [track.spans[0][0], track.spans.at(-1)[1]];
    const name = element("strong", "", element("bdi", "", track.className), " ", element("span", "", track.id));
    const times = element("small", "", `${clock(first)} – ${clock(last)}`);
    const label = element("button", "label", thumbnail(track), element("span", "caption", name, times));
    label.title = `${track.className} ${track.id}: go to its first frame`;
    label.onclick = () => this.seek(first);
    const lane = element("div", "lane");
    let bar = null;
    for (const span of this.spansInView(track)) {
      if (!bar || span[0] - bar.end > this.length / COLUMNS) {  // a shorter gap would not show
        bar = Object.assign(lane.appendChild(element("div", "bar")), { span: [...span] });
        bar.style.left = this.percent(span[0]);
      }
      bar.span[1] = bar.end = span[1];
      bar.style.width = `${100 * (this.share(bar.end) - this.share(bar.span[0]))}%`;
    }
    for (const seconds of track.switches.filter((time) => time >= this.from && time < this.from + this.length)) {
      const mark = Object.assign(element("div", "mark"), { span: [seconds, seconds], title: "Identity switch" });
      lane.appendChild(mark).style.left = this.percent(seconds);
    }
    this.seekOnClick(lane);
    const row = element("div", "row track", label, lane);
    row.style.setProperty("--colour", track.colour);
    return row;
  }

  // For each column, the count of each class at its busiest moment, so that a short peak is never averaged away.
  columnCounts() {
    const places = new Map([...this.classes.keys()].map((name, place) => [name, place]));
    const changes = this.shown.flatMap((track) => {
      const place = places.get(track.className);
      return this.spansInView(track).flatMap(([start, end]) => [[start, 1, place], [end, -1, place]]);
    });
    changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    const counts = Array(places.size).fill(0);
    let [next, total] = [0, 0];
    return Array.from({ length: COLUMNS }, (_, column) => {
      const [start, end] = [column, column + 1].map((edge) => this.from + (this.length * edge) / COLUMNS);
      let busiest = { total, counts: [...counts] };
      for (; next < changes.length && changes[next][0] < end; next++) {
        const [seconds, step, place] = changes[next];
        counts[place] += step;
        total += step;
        if (seconds <= start || total > busiest.total) busiest = { total, counts: [...counts] };
      }
      return busiest;
    });
  }

  drawCounts() {
    const svg = byId("counts");
    const columns = this.columnCounts();
    const peak = Math.max(...columns.map((column) => column.total));
    const height = 1.35 * Math.max(peak, 1);  // leaves room for the caption
    let lower = columns.map(() => height);
    const areas = [...this.classes.values()].map(({ colour }, place) => {
      const upper = columns.map((column, x) => lower[x] - column.counts[place]);
      const forth = upper.map((y, x) => `V${y}H${x + 1}`).join("");
      const back = lower.map((y, x) => `V${y}H${x}`).reverse().join("");
      const area = document.createElementNS(svg.namespaceURI, "path");
      area.setAttribute("d", `M0 ${lower[0]}${forth}${back}Z`);
      area.setAttribute("fill", colour);
      lower = upper;
      return area;
    });
    svg.setAttribute("viewBox", `0 0 ${COLUMNS} ${height}`);
    svg.replaceChildren(...areas);
    byId("peak").textContent = `Objects in view, at most ${peak}`;
  }

  drawTicks() {
    const most = Math.max(byId("chart").clientWidth / 90, 2);
    const step = TICK_SECONDS.find((seconds) => this.length / seconds <= most) ?? this.length / most;
    byId("ticks").replaceChildren();
    for (let n = Math.ceil(this.from / step); this.share(n * step) < 0.96; n++) {
      const tick = byId("ticks").appendChild(element("span", "", clock(n * step, step < 1 ? 1 : 0)));
      tick.style.left = this.percent(n * step);
    }
  }
}
