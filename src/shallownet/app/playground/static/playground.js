"use strict";

const playground = {
  // Updating an element would make Vue render the whole page again, which is most of a frame's time.
  draw(changed) {
    for (const [id, html] of Object.entries(changed)) {
      const element = document.getElementById(id);
      if (!this.refill(element, html)) element.innerHTML = html;
    }
    return new Promise(requestAnimationFrame);
  },

  // Boxes stay in place and get new values, so that a frame takes neither focus nor typing away.
  refill(element, html) {
    const boxes = element.querySelectorAll("input");
    if (!boxes.length) return false;
    const fresh = document.createElement("div");
    fresh.innerHTML = html;
    if (fresh.textContent !== element.textContent) return false;
    fresh.querySelectorAll("input").forEach(({ value }, i) => {
      const box = boxes[i];
      const focused = box === document.activeElement;
      if (box.value === value || (focused && box.dataset.typing)) return;
      const selected = focused && box.selectionStart < box.selectionEnd;
      box.value = value;
      if (selected) box.select();
    });
    return true;
  },

  // Only a gesture that began on the picture counts.
  pointer(event, emit) {
    const picture = event.currentTarget;
    const box = picture.querySelector("svg")?.getBoundingClientRect();
    if (!box || event.button > 0) return;
    if (event.type === "pointerdown") picture.setPointerCapture(event.pointerId);
    else if (!picture.hasPointerCapture(event.pointerId)) return;
    // The drawing keeps its shape, in the middle of a box that may be wider or taller.
    const { width, height } = picture.querySelector("svg").viewBox.baseVal;
    const scale = Math.min(box.width / width, box.height / height);
    emit(
      0.5 + (event.clientX - box.left - box.width / 2) / (scale * width),
      0.5 + (event.clientY - box.top - box.height / 2) / (scale * height),
    );
  },

  // The mode belongs to the tab and not to the link, so it lasts from lesson to lesson.
  project(on) {
    document.documentElement.classList.toggle("projector", on);
    sessionStorage.setItem("projector", on);
    scrollTo(0, 0);
  },
};

if (sessionStorage.getItem("projector") === "true") playground.project(true);
addEventListener("input", (event) => (event.target.dataset.typing = "yes"), true);
addEventListener("change", (event) => delete event.target.dataset.typing, true);
addEventListener("focusout", (event) => delete event.target.dataset?.typing, true);

// Firefox would drag a selection that spans a slider or a picture, and not what was pressed.
addEventListener("pointerdown", (event) => event.target.closest(".q-slider, .has-points") && getSelection().removeAllRanges(), true);
