"""The base class of a platform's stand-in."""

import threading
from abc import ABC, abstractmethod

from studyapp.marketplace.accounts import Account
from studyapp.marketplace.exchange import Refused, Reply, Request


class Platform(ABC):
    """Hold `lock` to read or change a platform while it is being served."""

    def __init__(self, url: str, account: Account) -> None:
        self.url, self.account = url, account
        self.lock = threading.RLock()

    @abstractmethod
    def name_of(self, request: Request) -> str: ...

    @abstractmethod
    def perform(self, operation: str, request: Request) -> Reply: ...

    @abstractmethod
    def error(self, refusal: Refused) -> Reply: ...

    @abstractmethod
    def catch_up(self) -> None:
        """Apply the time-outs and automatic approvals that are due."""

    def answer(self, request: Request) -> Reply:
        with self.lock:
            self.catch_up()
            try:
                return self.perform(self.name_of(request), request)
            except Refused as refusal:
                return self.error(refusal)
