from analysis.data.plan import Analysis, Comparison, Rule

__all__ = ["Analysis", "Comparison", "Rule"]
