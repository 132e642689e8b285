from annotation.results.masking import Masked

__all__ = ["Masked"]
