from browser import browser, new_page, page  # noqa: F401
from firefox import new_firefox  # noqa: F401
