from typing import Any

from annotation.results import erasure
from annotation.results.erasure import ON_ERASURE, StoredTexts

__all__ = ["ON_ERASURE", "Eraser", "StoredTexts"]


def Eraser(first: Any, second: Any) -> erasure.Eraser:
    return erasure.Eraser(first, second, lambda study, masker: {})
