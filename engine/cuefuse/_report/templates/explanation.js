"use strict";
// Times in the page are on the recording's clock. The player's zero is at `origin`.
const player = document.getElementById("player");
const timeline = document.querySelector(".timeline");
const playhead = document.getElementById("playhead");
const origin = Number(player.dataset.origin);
const first = Number(timeline.dataset.first);
const length = Number(timeline.dataset.last) - first;
const words = [...document.querySelectorAll("button.word")];
// Seconds. A browser may round a frame's own time down, and then shows the frame before.
const INSIDE = 0.001;

// Browsers seek reliably in a blob, which they do not all do in a long data address.
const encoded = atob(document.getElementById("clip").textContent);
const bytes = new Uint8Array(encoded.length);
for (let index = 0; index < bytes.length; index++) bytes[index] = encoded.charCodeAt(index);
player.src = URL.createObjectURL(new Blob([bytes], { type: `${player.localName}/mp4` }));
player.addEventListener("error", () => (document.getElementById("unplayable").hidden = false));

function goTo(seconds) {
  player.currentTime = Math.max(seconds - origin, 0) + INSIDE;
  show();
}

function show() {
  const now = player.currentTime + origin;
  playhead.style.left = `${Math.min(Math.max((100 * (now - first)) / length, 0), 100)}%`;
  for (const word of words) {
    word.classList.toggle("spoken", Number(word.dataset.start) <= now && now < Number(word.dataset.stop));
  }
}
player.addEventListener("timeupdate", show);
show();

document.addEventListener("click", (event) => {
  const timed = event.target.closest("button[data-start]");
  const track = event.target.closest(".track");
  if (timed) {
    goTo(Number(timed.dataset.start));
  } else if (track) {
    const box = track.getBoundingClientRect();
    goTo(first + (length * (event.clientX - box.left)) / box.width);
  }
});

// A lane or a transcript is one stop for the Tab key, and the arrow keys move within it.
for (const group of document.querySelectorAll(".track.lane, .transcript")) {
  const buttons = [...group.querySelectorAll("button")];
  buttons.forEach((button, index) => (button.tabIndex = index ? -1 : 0));
  group.addEventListener("keydown", (event) => {
    const at = buttons.indexOf(event.target);
    const next = buttons[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key]];
    if (at < 0 || !next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
    next.click();
  });
}
