"""Where a point of the first plot with points lies on the screen, by the browser's own account."""

PLACE = """([x, y]) => {
  const toScreen = document.querySelector(".has-points .plot").getScreenCTM();
  const place = new DOMPoint(x, y).matrixTransform(toScreen);
  return [place.x, place.y];
}"""
