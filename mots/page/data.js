// Receives the data that follows this script in the file, and holds what every part of the page uses.

const tracksById = new Map();
const videoChunks = [];

function addPiece(piece) {
  document.currentScript.remove();
  if (!tracksById.has(piece.id)) {
    const colour = `rgb(${piece.colour})`;
    tracksById.set(piece.id, { id: piece.id, colour, spans: [], classes: new Map(), quality: -1, switches: [] });
  }
  const track = tracksById.get(piece.id);
  track.spans.push(...piece.spans);
  for (const [name, frames] of piece.classes) tally(track.classes, name, frames);
  track.className = mostCommon(track.classes)[0][0];
  if (piece.thumbnail && piece.quality > track.quality) {
    track.thumbnail = piece.thumbnail;
    track.quality = piece.quality;
  }
}

// Each chunk becomes a blob and its text is dropped, so that the video is never one long string.
function addVideo(base64) {
  document.currentScript.remove();
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  videoChunks.push(new Blob([bytes]));
}

const byId = (id) => document.getElementById(id);
const tally = (counts, key, amount) => counts.set(key, (counts.get(key) ?? 0) + amount);
const mostCommon = (counts) => [...counts].sort((a, b) => b[1] - a[1]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Strings among the children become text, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function thumbnail(track) {
  const made = element(track?.thumbnail ? "img" : "span", "thumbnail");
  if (track?.thumbnail) Object.assign(made, { src: `data:image/jpeg;base64,${track.thumbnail}`, alt: "" });
  if (track) made.style.setProperty("--colour", track.colour);
  return made;
}

// Only the rows near the view exist, so a list may be any length. Returns a function that sets its items.
function scrollingList(box, makeRow) {
  const rowPx = parseFloat(getComputedStyle(box).getPropertyValue("--row-height"));
  const content = box.firstElementChild;
  const rows = new Map();
  let items = [];

  function draw() {
    const first = Math.max(Math.floor(box.scrollTop / rowPx) - 5, 0);
    const end = Math.min(first + Math.ceil(box.clientHeight / rowPx) + 11, items.length);
    for (const [index, row] of rows) {
      if (index < first || index >= end) rows.delete(index) && row.remove();
    }
    for (let index = first; index < end; index++) {
      if (rows.has(index)) continue;
      const row = makeRow(items[index]);
      row.style.top = `${index * rowPx}px`;
      // The order in the document is the order of the Tab key.
      rows.has(index - 1) ? rows.get(index - 1).after(row) : content.prepend(row);
      rows.set(index, row);
    }
  }

  box.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(box);
  return (newItems, textIfEmpty) => {
    items = newItems;
    rows.clear();
    content.replaceChildren(...(items.length ? [] : [element("p", "note", textIfEmpty)]));
    content.style.height = items.length ? `${items.length * rowPx}px` : "";
    draw();
  };
}
