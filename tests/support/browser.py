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
