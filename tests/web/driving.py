"""What a person does in a browser."""

from urllib.parse import quote, urljoin

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def pause(page):
    """Stands for the second that a person takes, after which a click or key counts again."""
    page.evaluate("shownAt = -Infinity")


def press(page, key):
    pause(page)
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, within=None):
    pause(page)
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name).first.click()


def confirm(page, name, within=None):
    """Clicks a button that asks first, agrees, and returns the question."""
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    click(page, name, within)
    (question,) = questions
    return question


def follow(page, name, within=None):
    pause(page)
    with page.expect_navigation():
        (within or page).get_by_role("link", name=name, exact=True).first.click()


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    with page.expect_navigation():
        page.set_input_files("input[type=file]", file)


def visit(open_page, site, view, user=None, **options):
    return open_page(f"{site.link(user)}&back={quote(view)}", **options)


def go(page, view):
    """Opens a view under the path of the page's sign-in."""
    return page.goto(urljoin(page.url, view))


def shown(page):
    return page.locator("input[name=id]").input_value()
