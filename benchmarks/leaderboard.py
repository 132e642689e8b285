"""A leaderboard of 100,000 votes and 100 systems, against evalica's bootstrap: python -m benchmarks.leaderboard

Ours has a term for the side, intervals for scores and ranks that are clustered on raters and prompts, and tests of all
pairs. It needs no resamples, so evalica gets as many as the report's own bootstraps draw. Exits 1 if ours is slower.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import evalica
import numpy as np
import pandas as pd

from analysis import bradley_terry
from benchmarks.report import studyapp

VOTES, SYSTEMS, RATERS, PROMPTS = 100_000, 100, 2_000, 5_000
WINNERS = {"left": (1, evalica.Winner.X), "right": (0, evalica.Winner.Y), "tie": (0.5, evalica.Winner.Draw)}


def simulated_votes() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    left = rng.integers(SYSTEMS, size=VOTES)
    right, strengths = (left + rng.integers(1, SYSTEMS, VOTES)) % SYSTEMS, rng.normal(0, 0.7, SYSTEMS)
    gap = strengths[left] - strengths[right] + 0.1 + rng.logistic(size=VOTES)
    columns = {"rater": rng.integers(RATERS, size=VOTES), "prompt": rng.integers(PROMPTS, size=VOTES)}
    columns |= {"left": np.char.add("s", left.astype(str)), "right": np.char.add("s", right.astype(str))}
    return pd.DataFrame(columns | {"winner": np.where(abs(gap) < 0.3, "tie", np.where(gap > 0, "left", "right"))})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--resamples", type=int, default=2_000)
    votes, resamples = simulated_votes(), parser.parse_args().resamples
    won, winners = zip(*map(WINNERS.__getitem__, votes["winner"]), strict=True)
    times = [time.perf_counter()]
    list(bradley_terry(votes["left"], votes["right"], won, raters=votes["rater"], prompts=votes["prompt"]).pairs)
    times.append(time.perf_counter())
    with TemporaryDirectory() as folder:
        votes.to_csv(file := Path(folder) / "votes.csv", index=False)
        studyapp("report", file, "--mapping", studyapp("import", file), "--out", Path(folder) / "report")
    times.append(time.perf_counter())
    options = {"n_resamples": resamples, "bootstrap_method": "percentile", "random_state": 0}
    evalica.bootstrap(evalica.bradley_terry, votes["left"], votes["right"], winners, **options)
    ours, whole, theirs = np.diff([*times, time.perf_counter()])
    print(f"bradley_terry: {ours:.1f} s\nFrom the CSV file to the whole report: {whole:.1f} s")
    print(f"evalica {evalica.__version__}, {resamples:,} resamples: {theirs:.1f} s")
    return int(ours > theirs)


if __name__ == "__main__":
    sys.exit(main())
