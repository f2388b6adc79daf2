"""Pages of a search that no index serves."""

import re
from typing import Any

from django.core.paginator import Page, Paginator


class SearchPaginator(Paginator):  # type: ignore[type-arg]
    """To count the matches would read every row. This stops at the first match of the next page."""

    has_more = False
    """True where `count` is only how many matches were read, and not the total."""

    def get_page(self, number: object) -> "Page[Any]":
        wanted = int(str(number)) if re.fullmatch(r"[1-9][0-9]{0,8}", str(number)) else 1
        before = (wanted - 1) * self.per_page
        found = list(self.object_list[before : before + self.per_page + 1])
        if before and not found:
            return super().get_page(wanted)
        self.count, self.has_more = before + len(found), len(found) > self.per_page
        return Page(found[: self.per_page], wanted, self)
