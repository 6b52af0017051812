"use strict";

// The cookie has taken over, so an address that is copied from the bar holds no secret.
{
  const address = new URL(location);
  if (address.searchParams.has("token")) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
}

// A page that Back brings out of the browser's cache would show how things stood when it was left.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A file that misses its drop zone goes to the page's first one, and not to a new tab.
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.defaultPrevented || !event.dataTransfer.files.length) return;
  event.preventDefault();
  const zone = document.querySelector(".drop");
  if (zone) upload(zone, event.dataTransfer.files[0]);
});

function upload(zone, file) {
  getElement(zone).$refs.qRef.addFiles([file]);
}

function fitToContent(frame) {
  const body = frame.contentDocument.body;
  body.classList.add("part");
  // The app has these parts and figures in forms that it can act on.
  for (const part of body.querySelectorAll("#effects, #recovery, #threshold")) part.style.display = "none";
  for (const picture of body.querySelectorAll("figure img")) {
    if (/^(Predictions for|Residuals of|Classes of|The data and the fitted)/.test(picture.alt)) picture.parentElement.remove();
  }
  if (!body.querySelector("#figures img")) body.querySelector("#figures")?.remove();
  new ResizeObserver(() => requestAnimationFrame(() => (frame.style.height = `${body.offsetHeight + 2}px`))).observe(body);
}

// A number on a chart's axis, with no marks between thousands and no rounding noise.
function tickText(value) {
  const extreme = value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e7);
  const short = Number(value.toPrecision(10));
  return extreme ? short.toExponential() : String(short);
}
