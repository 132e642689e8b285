"""What the commands that run a model share: their flags, the estimate, the progress bar and Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from annotation.core import leases
from annotation.core.errors import Refusal
from annotation.core.job_registry import function_for
from annotation.management.base import SlugCommand, count
from annotation.modelruns import gateway, run_costs, runs
from annotation.models import Job, Run, Version


class JobCommand(SlugCommand):
    def attend(self, job: Job, unit: str) -> None:
        """Do a job in this process, with a progress bar."""
        with self.progress_bar(0, unit) as bar, _stopping_gently() as (stop, asked):

            def show(done: int, total: int) -> None:
                bar.total, bar.postfix = total, None
                bar.update(done - bar.n)

            def wait(until: datetime) -> None:
                bar.set_postfix_str(f"waiting until {until:%H:%M:%S} UTC, as the server asks")

            try:
                leases.run_in_foreground(job.pk, function_for(job.kind), show, stop, wait)
            except leases.Interrupted:
                if not asked.is_set():
                    raise Refusal("The run was cancelled elsewhere. Run the same command to resume it.") from None
                self.say("What was finished is kept. Run the same command to resume.")
                raise KeyboardInterrupt from None


class RunCommand(JobCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        models = "openai:NAME, hf:NAME, or a named server as SERVER:NAME"
        add("--model", required=True, metavar="BACKEND:NAME", help=models)
        add("--concurrency", type=count, default=runs.DEFAULT_CONCURRENCY, metavar="N", help="calls at once (8)")
        add("--max-calls", type=count, metavar="N", help="stop when the run has made so many calls")
        add("--max-total-tokens", type=count, metavar="N", help="stop before the run could pass so many tokens")
        add("--dry-run", action="store_true", help="show the calls and tokens, and make none")
        add("--background", action="store_true", help="leave the work to a server's worker")

    def announce(self, version: Version, model: str, estimate: run_costs.Estimate, options: dict[str, Any]) -> bool:
        """Show what the run would cost. False if that is all that was asked for."""
        line = run_costs.bound_in_words(version, model, estimate)
        if not (options["dry_run"] or options["background"]):
            gateway.backend_for(model)
        self.say(f"To ask: {line}. Replies in the cache cost nothing.")
        if estimate.calls:
            self.say(run_costs.usual_in_words(version, model, estimate))
        if options["dry_run"]:
            self.stdout.write(line)
        return not options["dry_run"]

    def carry_out(self, run: Run, options: dict[str, Any], unit: str) -> bool:
        """Do the run here, to its end. False if it was left to a worker."""
        limits = runs.Limits(options["concurrency"], options["max_calls"], options["max_total_tokens"])
        job, before = runs.start(run, limits, attended=not options["background"]), run.calls
        if options["background"]:
            self.stdout.write(f"Run {run.pk} is queued. A worker takes it while studyapp serve is running.")
            return False
        try:
            self.attend(job, unit)
        finally:
            run.refresh_from_db()
            self._account(run, run.calls - before)
        return True

    def _account(self, run: Run, calls: int) -> None:
        cost = run_costs.spent(run)
        used = f"{run.input_tokens:,} input and {run.output_tokens:,} output tokens"
        used += f", {cost}" if cost else ""
        self.say(f"Calls made: {calls:,}. The run has used {used}.")
        self.say(*(f"Note: {note}" for note in runs.notes(run)))
        if run.failed:
            self.say(f"Failed or cut off: {run.failed:,}. The same command asks again for those alone.")
            self.say(*(f"- {error}" for error in runs.latest_errors(run)))


@contextmanager
def _stopping_gently() -> Iterator[tuple[threading.Event, threading.Event]]:
    """Handle Ctrl-C. The first lets calls in flight end, so that none is paid for twice. The second stops at once."""
    stop, asked = threading.Event(), threading.Event()

    def handle(*_: Any) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()
        stop.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop, asked
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
