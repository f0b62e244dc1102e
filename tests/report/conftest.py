import pytest

from tests.browser import browser_page


class Report:
    """A report, open in the browser."""

    def __init__(self, page, path):
        self.page, self.source = page, path.read_text(encoding="utf-8")
        page.goto(path.as_uri())
        self.text = page.locator("main").text_content()

    def table(self, name, nth=0):
        rows = self.page.locator(f"table[data-name='{name}']").nth(nth)
        header, *body = rows.evaluate("t => [...t.rows].map(r => [...r.cells].map(c => c.textContent))")
        return {heading: [row[at] for row in body] for at, heading in enumerate(header)}

    @property
    def figures(self):
        """The texts drawn in each."""
        texts = "f => [f.dataset.name, [...f.querySelectorAll('text')].map(t => t.textContent)]"
        return dict(self.page.locator("figure").evaluate_all(f"all => all.map({texts})"))


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture
def view(page):
    """Opens a report, and fails the test if that logs an error or asks for anything but the file."""
    trouble, opened = [], []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(str(error)),
        "request": lambda asked: (
            asked.url.startswith(("data:", "blob:", *opened)) or trouble.append(asked.url)
        ),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_report(path):
        opened.append(path.as_uri())
        return Report(page, path)

    yield open_report
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert trouble == []
