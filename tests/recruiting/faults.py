"""A network that spoils chosen calls to a platform, before or after they take effect."""

from http.client import HTTPConnection
from itertools import product

FAULTS = list(product(("timeout", "429", "500", "crash"), ("before", "after")))


class Crash(BaseException):
    """The process dies: nothing catches this, and whatever it had not committed is undone."""


class Network:
    """`choose` takes a call's number, and gives one of FAULTS or None."""

    def __init__(self, monkeypatch):
        self.fake, self.choose, self.calls, self.injected, self._fault = None, None, 0, [], None
        send, receive = HTTPConnection.putrequest, HTTPConnection.getresponse

        def putrequest(connection, *arguments, **options):
            self._begin()
            return send(connection, *arguments, **options)

        monkeypatch.setattr(HTTPConnection, "putrequest", putrequest)
        monkeypatch.setattr(HTTPConnection, "getresponse", lambda connection: self._end(lambda: receive(connection)))

    def connect(self, fake, choose):
        self.fake, self.choose, self.calls, self.injected = fake, choose, 0, []

    def mend(self):
        self.choose = lambda call: None

    def _begin(self):
        self._fault = self.choose(self.calls)
        self.calls += 1
        if self._fault:
            self.injected.append(self._fault)
            how, when = self._fault
            if how != "crash":
                self.fake.fail("*", "drop" if how == "timeout" else how, after=when == "after")
            elif when == "before":
                raise Crash

    def _end(self, receive):
        try:
            reply = receive()
        except ConnectionResetError:
            raise TimeoutError from None  # The client's patience runs out, without the wait.
        if self._fault == ("crash", "after"):
            reply.close()
            raise Crash
        return reply
