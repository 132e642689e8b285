"""Items for a stream of answers: fetched a batch at a time, and kept while they fit in memory."""

from collections import defaultdict
from collections.abc import Iterable

from annotation.models import Item

REMEMBERED_BYTES = 60_000_000

Cells = tuple[str, ...]


class ItemCells(dict[tuple[int, str], Cells]):
    """Each item's cells in the order of `columns`, by version id and key."""

    def __init__(self, columns: list[str]) -> None:
        self.columns, self.size = columns, 0
        self._passing: list[tuple[int, str]] = []

    def fetch(self, wanted: Iterable[tuple[int, str]]) -> None:
        """Make these available, until the next call. A plan goes round its items, so the earliest are those kept."""
        while self._passing:
            del self[self._passing.pop()]
        missing = defaultdict(list)
        for version_id, key in {item for item in wanted if item not in self}:
            missing[version_id].append(key)
        for version_id, keys in missing.items():
            found = dict(Item.objects.filter(version_id=version_id, key__in=keys).values_list("key", "columns"))
            for key in keys:
                row = found[key] if key else {}
                cells = self[version_id, key] = tuple([row.get(column, "") for column in self.columns])
                self.size += 200 + 60 * len(cells) + sum(map(len, cells))
                if self.size > REMEMBERED_BYTES:
                    self._passing.append((version_id, key))
