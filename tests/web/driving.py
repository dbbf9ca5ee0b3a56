"""What a person does in a browser."""

from urllib.parse import quote

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def pause(page):
    """Stands for the second that a person takes, after which no click or key is a repeat."""
    page.evaluate("sentBy = {}")


def press(page, key):
    pause(page)
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, within=None):
    pause(page)
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name).first.click()


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    with page.expect_navigation():
        page.set_input_files("input[type=file]", file)


def visit(open_page, site, view, user=None, **options):
    return open_page(f"{site.link(user)}&back={quote(view)}", **options)


def shown(page):
    return page.locator("input[name=id]").input_value()
