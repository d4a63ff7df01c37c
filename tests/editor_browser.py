"""Drive the editor's page through Playwright, with real key and mouse events."""

from playwright.sync_api import expect

TIMELINE_PADDING_PX = 12
HIT_LANE_Y_PX = 32
WAVEFORM_Y_PX = 95

expect.set_options(timeout=30_000)


def open_editor(page, url):
    page.goto(url)
    expect(page.locator("#still")).to_be_visible()


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_for_frame(page, source_index):
    expect(page.locator("#live")).to_have_attribute("data-frame", str(source_index))


def go_to_frame(page, source_index):
    page.keyboard.type(f"g{source_index}f\n")
    expect(page.locator("#go-to")).to_have_value("")
    wait_for_frame(page, source_index)


def get_notification(page, topic):
    return page.locator(f"#notifications [data-topic={topic}]")


def save_files(page):
    press_keys(page, "Control+s")
    expect(get_notification(page, "toast")).to_contain_text("Saved")
    expect(page.locator("#unsaved")).to_be_hidden()


def get_timeline_point(page, time_fraction, y_px):
    bounds = page.locator("#lanes").bounding_box()
    content_width = bounds["width"] - 2 * TIMELINE_PADDING_PX
    return bounds["x"] + TIMELINE_PADDING_PX + content_width * time_fraction, bounds["y"] + y_px


def get_viewport_point(page, x_fraction, y_fraction):
    bounds = page.locator("#viewport").bounding_box()
    return bounds["x"] + bounds["width"] * x_fraction, bounds["y"] + bounds["height"] * y_fraction


def drag_mouse(page, start, end, button="left"):
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=5)
    page.mouse.up(button=button)


def type_into_field(page, name, text):
    """Replace a field's text with real key events. Playwright's `fill` would succeed even if the field ignored keys."""
    page.click(f"[name={name}][type=text]")
    press_keys(page, "Control+a")
    page.keyboard.type(text)


def get_listed_hits(page):
    return page.locator("#hit-list option")
