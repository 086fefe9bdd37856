// Puts the page together, and keeps the video and the timeline at the same moment.

// A frame's time is rounded, and a seek to just before it would show the frame before.
const SEEK_MARGIN_SECONDS = 0.001;

function start(summary) {
  const video = document.querySelector("video");
  let playableSeconds = summary.cut_seconds ?? Infinity;

  function cover(text) {
    byId("beyond").hidden = !text;
    byId("beyond-text").textContent = text;
  }

  const coverTheRest = () => cover(`This page holds the video up to ${clock(playableSeconds)}. The format “video” holds it all.`);

  function seek(seconds) {
    video.pause();
    if (seconds >= playableSeconds) coverTheRest();
    else if (!video.error) {
      cover("");
      video.currentTime = seconds + SEEK_MARGIN_SECONDS;
    }
    timeline.showTime(seconds + SEEK_MARGIN_SECONDS);
  }

  function follow() {
    if (byId("beyond").hidden) timeline.showTime(video.currentTime);
  }

  function followWhilePlaying() {
    follow();
    if (!video.paused) requestAnimationFrame(followWhilePlaying);
  }

  document.querySelector("main").hidden = false;
  byId("status").hidden = true;
  document.title = `${summary.name} · mots`;
  byId("name").textContent = summary.name;
  const [height, width] = summary.size;
  const rate = `${Number(summary.fps.toFixed(2))} fps`;
  const facts = [counted(tracksById.size, "track"), counted(summary.frames, "frame"), clock(summary.seconds)];
  byId("facts").textContent = [...facts, `${width} × ${height}`, rate].join("  ·  ");
  byId("warnings").append(...summary.warnings.map((text) => element("p", "", text)));
  if (summary.scores) showScores(summary.scores, seek);
  const timeline = new Timeline(summary.seconds || 1, seek);

  video.ontimeupdate = follow;
  video.onplay = followWhilePlaying;
  video.onended = () => playableSeconds < Infinity && coverTheRest();
  video.onerror = () => cover(summary.frames ? "This browser cannot play the video, which is H.264." : "There are no frames.");
  video.src = URL.createObjectURL(new Blob(videoChunks, { type: "video/mp4" }));
  byId("video-file").onchange = ({ target }) => {
    if (!target.files.length) return;
    playableSeconds = Infinity;
    video.onloadedmetadata = () => seek(timeline.now);
    video.src = URL.createObjectURL(target.files[0]);
  };
}

addEventListener("load", () => {
  byId("status").textContent = "This page is incomplete: the run that wrote it did not finish.";
});
