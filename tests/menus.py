"""Goes to a page through the bar at the top, as a person would."""


def open_page(page, menu, title):
    page.get_by_test_id("stTopNavSection").filter(has_text=menu).last.click()
    page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).click()
