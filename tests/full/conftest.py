import os
import shutil

import pytest

from tests.full.needs import missing_for


class _Lacking(pytest.File):
    def collect(self):
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse(f"{self.path.name} needs {', '.join(missing_for(self.path.name))}")


def pytest_pycollect_makemodule(module_path, parent):
    return _Lacking.from_parent(parent, path=module_path) if missing_for(module_path.name) else None


def pytest_itemcollected(item):
    """A file's tests share costly fixtures, so one worker runs them all."""
    item.add_marker("full")
    item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[390, 1280])
def visit(browser, request):
    """Opens a file, on a phone's screen and on a laptop's.

    It fails on a script error, on markup that ran, and on a request that leaves the file's folder.
    """
    pages, problems = [], []

    def open_page(path, address="", *, charts=True, **options):
        page = browser.new_page(viewport={"width": request.param, "height": 800}, **options)
        pages.append(page)

        def refuse(route):
            problems.append(route.request.url)
            route.abort()

        page.on("pageerror", lambda error: problems.append(error))
        page.route(lambda url: not url.startswith(path.parent.as_uri()), refuse)
        if not charts:  # Plotly takes a second to load, so its request is never answered.
            page.route("**/plotly.min.js", lambda _: None)
        page.goto(path.as_uri() + address, wait_until="domcontentloaded")
        return page

    yield open_page
    for page in pages:
        assert not page.evaluate("window.ran")
        assert page.locator("img").count() == 0
        page.close()
    assert problems == []
