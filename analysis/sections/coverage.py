from analysis.sections.participants.coverage import parts

__all__ = ["parts"]
