"""Checks on a page in Chromium."""

_CUT_OFF = """elements => elements.filter((element) => {
  const box = element.getBoundingClientRect();
  let [left, right] = [0, document.documentElement.clientWidth];
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    if (getComputedStyle(outer).overflowX === "visible") continue;
    const edges = outer.getBoundingClientRect();
    [left, right] = [Math.max(left, edges.left), Math.min(right, edges.right)];
  }
  return box.left < left - 1 || box.right > right + 1
    || element.scrollWidth > element.clientWidth + 1;
}).map((element) => element.textContent)"""


def assert_all_in_view(page, selector):
    """Nobody has to scroll sideways, and none of these elements is cut off."""
    assert page.locator(selector).count()
    cut_off = page.locator(selector).evaluate_all(_CUT_OFF)
    assert not cut_off, cut_off
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


# WCAG's ratio, against the backgrounds of the element and those around it, painted in turn.
_FAINT = """elements => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((each) =>
      each <= 10 ? each / 3295 : ((each / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return elements.filter((element) => {
    const styles = [];
    for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    canvas.globalAlpha = 1;
    paint(matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "white");
    const back = styles.map((style) => paint(style.backgroundColor)).at(-1);
    canvas.globalAlpha = styles.reduce((alpha, style) => alpha * style.opacity, 1);
    const text = paint(styles.at(-1).color);
    return Math.max(text / back, back / text) < 4.5;
  }).map((element) => element.textContent);
}"""

_COVERED = """elements => elements.filter((element) => {
  element.scrollIntoView({ block: "center" });
  const range = document.createRange();
  range.selectNodeContents(element);
  return [...range.getClientRects()].some(({ width, right, top, height }) =>
    width > 2 && !element.contains(document.elementFromPoint(right - 2, top + height / 2)));
}).map((element) => element.textContent)"""


def assert_readable(page, selector):
    """Each has a contrast of 4.5 to 1, and nothing lies over the end of its text."""
    assert page.locator(selector).count()
    for check in _FAINT, _COVERED:
        failed = page.locator(selector).evaluate_all(check)
        assert not failed, failed
